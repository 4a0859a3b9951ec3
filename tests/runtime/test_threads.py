from contextlib import closing

import joblib
import pytest

from jitsne._runtime.threads import Threads, thread_count


@pytest.mark.parametrize(
    ("n_jobs", "omp", "wanted"),
    [
        (None, "", 8),
        (None, "3,1", 3),
        (None, "many", 8),
        (-1, "3", 8),
        (-2, "", 7),
        (-99, "", 1),
        (64, "", 8),
    ],
)
def test_n_jobs_is_read_as_documented(n_jobs, omp, wanted, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", omp)
    assert thread_count(n_jobs) == wanted


def test_no_threads_is_refused():
    with pytest.raises(ValueError, match="n_jobs=0"):
        thread_count(0)


def test_results_come_in_chunk_order_job_after_job():
    with closing(Threads(4)) as threads:
        for size in range(300):
            wanted = [(start, min(start + 7, size)) for start in range(0, size, 7)]
            assert threads.map(lambda *span: span, size, 7) == wanted


def test_an_error_on_any_thread_reaches_the_caller_and_the_pool_lives_on():
    with closing(Threads(4)) as threads:
        for bad in range(20):
            with pytest.raises(ZeroDivisionError):
                threads.map(lambda start, _, bad=bad: 1 / (start - bad), 20, 1)
        assert threads.map(max, 3, 1) == [1, 2, 3]
