import os

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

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


@pytest.fixture
def threads():
    from jitsne._runtime.threads import start_threads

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


@pytest.fixture(autouse=True)
def _same_draws(request):
    """A module's `RNG` gives a test the same numbers, whichever tests ran before it."""
    if rng := getattr(request.module, "RNG", None):
        rng.bit_generator.state = np.random.default_rng(1).bit_generator.state


QUICK = (
    "affinities/",
    "command/test_meant.py",
    "command/test_reading.py",
    "command/test_roles.py",
    "plot/test_page_data.py",
    "test_losses.py",
    "test_regions.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(QUICK):
            item.add_marker("quick")
