"""Time against threads: measured on the cores at hand, and predicted for more."""

import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np

from jitsne import TSNE

from . import replay, tools
from .data import Mnist
from .report import command_line, print_header, print_row

COUNTS = (2, 4, 8, 16)
SAMPLES_PER_SECOND = 250
SAMPLED_SECONDS = 15
_SAMPLED_FITS = """
import sys, time, numpy
from benchmarks.replay import Alone
X, alone = numpy.load(sys.argv[1]), Alone(int(sys.argv[2]))
alone.fit(X[:100_000])
def sampled(start):
    while time.perf_counter() < start + float(sys.argv[3]):
        alone.fit(X)
    print("seconds", time.perf_counter() - start)
sampled(time.perf_counter())
"""


def seconds(X, n_jobs: int) -> float:
    start = time.perf_counter()
    TSNE(random_state=0, n_jobs=n_jobs).fit(X)
    return time.perf_counter() - start


def gil_shares(X, count: int) -> tuple[float, float]:
    """The share of a fit on one thread that holds the GIL, and that in Python's jobs.

    The work is cut as for `count` threads. py-spy takes the samples.
    """
    with tempfile.TemporaryDirectory() as folder:
        rows, stacks = Path(folder, "X.npy"), Path(folder, "stacks")
        np.save(rows, X)
        spy = f"record --gil --nonblocking -f raw -r {SAMPLES_PER_SECOND}".split()
        script = sys.executable, "-c", _SAMPLED_FITS, rows, count, SAMPLED_SECONDS
        command = ["py-spy", *spy, "-o", stacks, "--", *script]
        said = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if not (found := re.search(r"seconds (\S+)", said.stdout)):
            sys.exit(f"py-spy couldn't follow the fit: {said.stderr}")
        lines = [line for line in stacks.read_text().splitlines() if "sampled" in line]
    counts = np.array([int(line.split()[-1]) for line in lines])
    # A sample fails if the stack changes while it is read, which takes the GIL.
    taken, failed = map(int, re.findall(r"(?:Samples|Errors): (\d+)", said.stdout))
    shares = counts * (1 + failed / taken) / (float(found[1]) * SAMPLES_PER_SECOND)
    return shares.sum(), shares[["drain" in line for line in lines]].sum()


def predicted_gain(X, count: int, costs: replay.Costs, repeats: int) -> float:
    in_jobs, gains = gil_shares(X, count)[1], []
    for _ in range(repeats):
        recording = replay.Recording(X, count)
        jobs = sum(chunks.sum() for chunks in recording.python_jobs)
        locked = in_jobs * recording.total / jobs
        gains.append(replay.predicted_gain(recording, costs, locked))
    return float(np.median(gains))


def two_at_once(X, cores: int, repeats: int) -> tuple[float, float]:
    """Two fits at once, each on every core, over the same two in turn.

    They run as threads of one process, and then as two processes.
    """
    found = []
    first, second = tools.new_process(cores), tools.new_process(cores)
    with first, second, ThreadPoolExecutor(2) as pool:
        for pools in (pool, pool), (first, second):
            ratios = []
            for _ in range(repeats + 1):
                in_turn = sum(p.submit(seconds, X, cores).result() for p in pools)
                both = [p.submit(seconds, X, cores) for p in pools]
                ratios.append(max(fit.result() for fit in both) / in_turn)
            found.append(np.median(ratios[1:]))
    return found[0], found[1]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 70_000])
    parser.add_argument("--counts", type=int, nargs="+", default=COUNTS)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    mnist, cores, repeats = (
        Mnist(arguments.mnist),
        joblib.cpu_count(),
        arguments.repeats,
    )
    os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)
    costs = replay.Costs.measure()
    print(f"{mnist.name}, 50 components, on {cores} cores. Microseconds to hand out:")
    print(", ".join(f"{key} {1e6 * cost:.2f}" for key, cost in costs._asdict().items()))
    for n in arguments.rows:
        X = mnist.components[np.random.default_rng(0).permutation(70_000)[:n]]
        X = X if n <= len(X) else mnist.mixed(n)[0]
        real = [1, *(count for count in arguments.counts if count <= cores)]
        seconds(X, cores)
        times = [[seconds(X, count) for count in real] for _ in range(repeats)]
        gains = dict(
            zip(real, np.median([t[0] / np.array(t) for t in times], 0), strict=True)
        )
        print_header(f"threads, on {n:,} rows", "measured gain", "predicted gain")
        for count in arguments.counts:
            measured = f"{gains[count]:.2f}" if count in gains else ""
            print_row(
                count, measured, f"{predicted_gain(X, count, costs, repeats):.2f}"
            )
        print(f"\nOne thread takes {np.median(times, axis=0)[0]:.2f} s,", end=" ")
        print(f"and holds the GIL for {gil_shares(X, 1)[0]:.1%} of that.")
        ratios = two_at_once(X, cores, repeats)
        print(
            f"Two fits at once take {ratios[0]:.2f} of their time in turn,",
            end=" ",
        )
        print(f"or {ratios[1]:.2f} as two processes.")


if __name__ == "__main__":
    main()
