import _thread
import signal
import threading
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitsne._runtime.jit import kernel
from jitsne._runtime.simd import span_of
from jitsne._runtime.stages import MOST_STAGES, Stage
from jitsne._runtime.sums import dot_stage
from jitsne._runtime.threads import SERIAL, Backlog, Threads

from ..support import seeds


@kernel
def mix(source, shift, factor, target, chunk):
    start, stop = span_of(chunk)
    for i in range(start, stop):
        target[i] = (source[(i + shift) % len(source)] * factor + chunk[2]) % 1009


@kernel
def note_worker(rounds, workers, chunk):
    start, _ = span_of(chunk)
    if rounds < 0 and start == 7:
        raise ValueError
    state = np.uint64(start)
    for _ in range(rounds):
        state = state * state + np.uint64(1)
    workers[start] = chunk[3] if state != 12345 else 0


@pytest.fixture(params=[1, 2, 7])
def pool(request):
    with closing(Threads(request.param)) as threads:
        yield threads


@given(seeds, st.integers(0, 300), st.integers(1, 40))
def test_each_stage_sees_all_of_the_one_before(pool, seed, size, chunk):
    wanted = np.random.default_rng(seed).integers(1009, size=size)
    a, b = wanted.copy(), np.empty_like(wanted)
    there = Stage(mix, size, chunk, a, 17, np.int8(3), b)
    back = Stage(mix, size, chunk, b, 101, np.int8(5), a)
    pool.play([there, back] * 20)
    for shift, factor in [(17, 3), (101, 5)] * 20:
        wanted = (np.roll(wanted, -shift) * factor + np.arange(size) // chunk) % 1009
    np.testing.assert_array_equal(a, wanted)


def test_a_backlog_runs_only_when_flushed_however_long_it_is(pool):
    values, backlog = np.ones(5, int), Backlog(pool)
    backlog.add(*[Stage(mix, 5, 5, values, 0, 2, values)] * (2 * MOST_STAGES + 3))
    assert (values == 1).all()
    backlog.flush()
    backlog.flush()
    assert (values == pow(2, 2 * MOST_STAGES + 3, 1009)).all()


def test_helpers_take_chunks_after_python_jobs_and_after_sleeping(threads):
    workers = np.full(400, -1)
    stage = Stage(note_worker, 400, 1, 300_000, workers)
    for _ in range(3):
        threads.play([stage])
        assert set(workers) == set(range(threads.count))
        assert threads.map(max, 3, 1) == [1, 2, 3]
        while threads._sleepers < threads.count - 1:
            threading.Event().wait(0.01)


def test_an_error_in_a_kernel_ends_the_play_and_the_pool_lives_on(pool):
    first, second = np.full((2, 50), -1)
    later = Stage(note_worker, 50, 1, 0, second)
    with pytest.raises(RuntimeError, match="note_worker"):
        pool.play([Stage(note_worker, 50, 1, -1, first), later])
    assert (second == -1).all()
    pool.play([later])
    assert (second >= 0).all()


def test_an_interrupt_drops_the_waiting_chunks(pool, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    workers = np.full(1_000_000, -1)
    stage = Stage(note_worker, len(workers), 1, 50_000, workers)

    def interrupt():
        while workers[1000] < 0:
            threading.Event().wait(0.001)
        _thread.interrupt_main()

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        pool.play([stage])
    done = (workers >= 0).sum()
    pool.run(note_worker, 9, 1, 0, np.empty(9, int))
    assert done == (workers >= 0).sum() < len(workers) / 10


@given(seeds, st.integers(1, 10_000))
def test_the_dot_product_matches_numpy(seed, size):
    first, second = np.random.default_rng(seed).random((2, size), np.float32)
    stage, parts = dot_stage(first, second)
    SERIAL.play([stage])
    assert parts.sum() == pytest.approx(first.astype(float) @ second, rel=1e-6)
