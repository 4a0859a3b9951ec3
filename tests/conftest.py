import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

# numba's cache doesn't notice an edit to a function that a kernel calls.
_cache = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
os.environ.setdefault("NUMBA_CACHE_DIR", _cache.name)
os.environ["MPLBACKEND"] = "agg"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_unconfigure():
    _cache.cleanup()


@pytest.fixture
def threads():
    from jitsne._threads import start_threads

    with start_threads(2) as pool:
        yield pool


@pytest.fixture(scope="session")
def digits():
    from sklearn.datasets import load_digits

    return load_digits(return_X_y=True)


@pytest.fixture(scope="session")
def digits_fit(digits):
    from jitsne import TSNE

    return TSNE(random_state=0).fit(digits[0])
