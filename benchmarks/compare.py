"""Times jitsne against whichever peers are installed, with the quality of each map."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from jitsne import metrics, plot

from . import tools
from .data import DATA_HELP, Mnist, load
from .quality import Exceptions, Quality, true_neighbors
from .report import command_line, print_header, print_row, save

OUR_REPEATS = 5  # A run of seconds is noisier than one of minutes.
DATA_PEERS = ("UMAP-fast", "UMAP", "PaCMAP", "manifolds-rs")
SPARSE_TOOLS = ("jitsne", "UMAP", "UMAP-fast")
DIGITS_SCRIPT = """
from sklearn.datasets import load_digits
from {module} import TSNE
TSNE(random_state=0, n_jobs={threads}).fit(load_digits().data)
"""
TWO_FITS = """
import sys, time, numpy, jitsne
X = numpy.load(sys.argv[1])
for _ in range(2):
    start = time.perf_counter()
    jitsne.TSNE(random_state=0, n_jobs=int(sys.argv[2])).fit(X)
    print(f"{time.perf_counter() - start:.1f}")
"""


class Case(NamedTuple):
    title: str
    form: str  # An attribute of `Mnist`.
    dimensions: int
    peers: tuple[str, ...]


CASES = {
    "components": Case(
        "70,000 x 50",
        "components",
        2,
        ("openTSNE", "tsne-h2pack", "scikit-learn-intelex", "manifolds-rs"),
    ),
    "pixels": Case("70,000 x 784", "pixels", 2, ("openTSNE",)),
    "test": Case(
        "10,000 x 784", "test_set", 2, ("scikit-learn", "scikit-learn-intelex")
    ),
    "test-3d": Case(
        "10,000 x 784, 3-D", "test_set", 3, ("scikit-learn", "tsne-h2pack")
    ),
}


def compare(case: Case, mnist: Mnist, threads: int) -> dict:
    """Print a row for each tool, and return their maps by title."""
    X, maps = getattr(mnist, case.form), {}
    options = {"threads": threads, "n_components": case.dimensions}
    ours = tools.run("jitsne", X, repeats=OUR_REPEATS, **options)
    our_quality, judged = (
        Quality.of(X, ours.Y),
        (true_neighbors(X), mnist.labels[-len(X) :]),
    )

    def report(name: str, run: tools.Run, quality: Quality, is_peer: bool) -> None:
        worse = our_quality.shortfalls(quality, case.dimensions)
        worse += Exceptions.of(ours.Y, *judged).shortfalls(
            Exceptions.of(run.Y, *judged)
        )
        print_row(
            case.title,
            name,
            f"{run.seconds:.2f}",
            f"{run.seconds / ours.seconds:.1f}",
            f"{run.peak_mb:,.0f}",
            *quality.cells(),
            (", ".join(worse) or "none") if is_peer else "",
        )
        maps[f"{name}, {run.seconds:.1f} s"] = run.Y

    report("jitsne", ours, our_quality, is_peer=False)
    for peer in filter(tools.is_installed, case.peers):
        run = tools.run(peer, X, **options)
        report(peer, run, Quality.of(X, run.Y), is_peer=True)
    if case.form == "components":
        run = tools.run("jitsne", X, schedule="classic", **options)
        report("jitsne, classic schedule", run, Quality.of(X, run.Y), is_peer=False)
    return maps


def compare_data(sources: list[str], peers: list[str], threads: int, pictures) -> None:
    """Any data, against any tools. Each keeps one process, so that it compiles once."""
    print_header("data", "tool", "seconds", "x jitsne", "recall", "global")
    with tools.processes_for(["jitsne", *peers], threads) as processes:
        for source in sources:
            (X, labels), runs, title = load(source), {}, Path(source).stem
            for name in processes:
                if sparse.issparse(X) and name not in SPARSE_TOOLS:
                    continue
                repeats = 3 if name in ("jitsne", "UMAP-fast") else 1
                runs[name] = run = tools.run(name, X, threads, repeats, processes[name])
                print_row(
                    "{}, {:,} x {:,}".format(title, *X.shape),
                    name,
                    f"{run.seconds:.2f}",
                    f"{run.seconds / runs['jitsne'].seconds:.1f}",
                    f"{metrics.neighbor_recall(X, run.Y):.3f}",
                    f"{metrics.global_correlation(X, run.Y):.3f}",
                )
            if pictures:
                maps = {
                    f"{name}, {run.seconds:.1f} s": run.Y for name, run in runs.items()
                }
                save(
                    plot.side_by_side(maps, labels)[0].figure,
                    pictures,
                    f"compare-{title}",
                )


def compare_scripts(threads: int) -> None:
    """A whole script on the digits, from the start of Python to its end."""

    def seconds(module: str, cache: str) -> float:
        script = DIGITS_SCRIPT.format(module=module, threads=threads)
        settings = {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": str(threads)}
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-c", script], env=os.environ | settings, check=True
        )
        return time.perf_counter() - start

    rounds = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            modules = "sklearn.manifold", "jitsne", "jitsne"
            rounds.append([seconds(module, cache) for module in modules])
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print_header("script on the digits", "seconds", "share of scikit-learn's")
    names = "scikit-learn", "jitsne, empty compile cache", "jitsne, compiled"
    for name, median in zip(names, medians, strict=True):
        print_row(name, f"{median:.2f}", f"{median / medians[0]:.2f}")


def first_fits(mnist: Mnist, threads: int) -> None:
    """The first and the second fit of a process, with and without a compile cache."""
    print_header("data", "first fit, empty cache", "first fit, cached", "second fit")
    for title, X in ("70,000 x 50", mnist.components), ("70,000 x 784", mnist.pixels):
        with tempfile.TemporaryDirectory() as cache:
            np.save(path := Path(cache, "X.npy"), X)
            command = [sys.executable, "-c", TWO_FITS, path, str(threads)]
            settings = os.environ | {"NUMBA_CACHE_DIR": cache}
            cold, warm = (
                subprocess.check_output(command, env=settings, text=True).split()
                for _ in range(2)
            )
        print_row(title, cold[0], *warm)


def main() -> None:
    parser, choices = command_line(__doc__), [*CASES, "script", "first"]
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--cases", nargs="+", choices=choices, default=choices)
    parser.add_argument("--data", nargs="+", help=f"in place of MNIST: {DATA_HELP}")
    parser.add_argument("--peers", nargs="*", choices=tools.TOOLS, help="only these")
    arguments = parser.parse_args()
    chosen = arguments.peers
    if arguments.data:
        peers = DATA_PEERS if chosen is None else chosen
        compare_data(arguments.data, peers, arguments.threads, arguments.pictures)
        return
    mnist = Mnist(arguments.mnist)
    print(f"On {mnist.name}, with {arguments.threads} threads.")
    print_header(
        *("data", "tool", "seconds", "x jitsne", "peak MB"),
        *("KL", "recall", "global", "jitsne is worse in"),
    )
    for name in filter(CASES.__contains__, arguments.cases):
        case = CASES[name]
        peers = [peer for peer in case.peers if chosen is None or peer in chosen]
        maps = compare(case._replace(peers=peers), mnist, arguments.threads)
        if arguments.pictures:
            maps = {title: Y for title, Y in maps.items() if "classic" not in title}
            labels = mnist.labels[-len(next(iter(maps.values()))) :]
            figure = plot.side_by_side(maps, labels)[0].figure
            save(figure, arguments.pictures, f"compare-{name}")
    if "script" in arguments.cases:
        compare_scripts(arguments.threads)
    if "first" in arguments.cases:
        first_fits(mnist, arguments.threads)


if __name__ == "__main__":
    main()
