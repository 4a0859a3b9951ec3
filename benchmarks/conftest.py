"""The options of the scaling suite, and the tables that it prints at the end."""

from collections import defaultdict

import numpy as np
import pytest

from .data import MNIST_HELP, Mnist

SIZES = (1000, 2000, 5000, 10_000, 20_000, 40_000, 70_000)
QUICK_SIZES = (1000, 5000, 20_000, 70_000)
FIT_EXPONENT_FROM = 5000  # Smaller fits are mostly fixed costs.
_RESULTS = pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption("--mnist", help=MNIST_HELP)
    parser.addoption("--quick", action="store_true", help="fewer sizes, one round")


def pytest_configure(config):
    config.stash[_RESULTS] = defaultdict(lambda: defaultdict(dict))


def pytest_generate_tests(metafunc):
    if "n" in metafunc.fixturenames:
        sizes = QUICK_SIZES if metafunc.config.getoption("quick") else SIZES
        metafunc.parametrize("n", sizes, scope="module")


@pytest.fixture(scope="session")
def mnist(pytestconfig):
    return Mnist(pytestconfig.getoption("mnist"))


@pytest.fixture(scope="session")
def rounds(pytestconfig):
    return 1 if pytestconfig.getoption("quick") else 3


@pytest.fixture(scope="session")
def results(pytestconfig):
    """`results[table][row][n]` is printed at the end."""
    return pytestconfig.stash[_RESULTS]


def _exponent(by_size: dict[int, float]) -> str:
    pairs = [pair for pair in by_size.items() if pair[0] >= FIT_EXPONENT_FROM]
    return f"{np.polyfit(*np.log(pairs).T, 1)[0]:.2f}" if len(pairs) > 1 else ""


def pytest_terminal_summary(terminalreporter, config):
    source = "MNIST" if config.getoption("mnist") else "GENERATED data, not MNIST"
    for table, rows in config.stash[_RESULTS].items():
        terminalreporter.section(f"{table} ({source}, 50 principal components)")
        sizes = sorted({n for row in rows.values() for n in row})
        grows = table == "seconds"
        titles = "".join(f"{n:>10,}" for n in sizes) + "  exponent" * grows
        terminalreporter.line(f"{'rows':<22}{titles}")
        for name, row in rows.items():
            cells = "".join(f"{row[n]:>10.3f}" if n in row else " " * 10 for n in sizes)
            exponent = f"{_exponent(row):>10}" if grows else ""
            terminalreporter.line(f"{name:<22}{cells}{exponent}")
