"""Maps up to ten million rows, a memory-mapped file, embeddings and sparse counts."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import psutil
from matplotlib import pyplot

from jitsne import TSNE, metrics, plot
from jitsne._input import checked_input
from jitsne._neighbors import build_search
from jitsne._runtime.threads import start_threads

from . import data, tools
from .quality import held_out_accuracy
from .report import command_line, print_header, print_row, save
from .stages import STAGES, stages

CASES = ("scaling", "steps", "stages", "mapped", "embeddings", "counts")
SIZES = (1000, 10_000, 100_000, 1_000_000, 10_000_000)
MILLION = 1_000_000
SAMPLED_ROWS = 2000
DRAWN_ROWS = 100_000


def report(title: str, X, labels, threads: int, **parameters) -> tools.Run:
    repeats = 3 if X.size <= 5_000_000 else 1
    run = tools.run("jitsne", X, threads, repeats, **parameters)
    is_judged = labels is not None and len(labels) > 20_000
    recall = metrics.neighbor_recall(X, run.Y, sample_size=SAMPLED_ROWS)
    print_row(
        title,
        f"{run.seconds:.2f}",
        f"{run.peak_mb:,.0f}",
        f"{recall:.3f}",
        f"{metrics.global_correlation(X, run.Y):.3f}",
        f"{held_out_accuracy(run.Y, labels):.3f}" if is_judged else "",
    )
    return run


def search_recall(X, found, threads) -> float:
    """The share of a sample's exact neighbours that the search found."""
    rows = np.random.default_rng(1).choice(len(X), SAMPLED_ROWS, replace=False)
    k = found.indices.shape[1]
    search = build_search(checked_input(X), k, "exact", threads)
    exact = search.nearest(X[rows], k + 1, threads).indices[:, 1:]
    return float((exact[:, :, None] == found.indices[rows, None]).any(axis=2).mean())


def report_stages(mnist: data.Mnist, n_jobs: int) -> None:
    print_header("rows", *(f"{name}, s" for name in STAGES), "search recall", "KL")
    TSNE(max_iter=250).fit(mnist.components[:10_000])
    for n in (100_000, MILLION):
        X, seconds, results = mnist.mixed(n)[0], [], {}
        with start_threads(n_jobs) as threads:
            for name, stage in stages(X, threads).items():
                start = time.perf_counter()
                results[name] = stage()
                seconds.append(f"{time.perf_counter() - start:.2f}")
            recall = search_recall(X, results["neighbours"], threads)
        kl = results["optimiser"].kl_divergence
        print_row(f"{n:,}", *seconds, f"{recall:.3f}", f"{kl:.3f}")


def report_steps(mnist: data.Mnist, n_jobs: int) -> None:
    """Whether more rows ever take less time."""
    X, sizes = mnist.mixed(200_000)[0], np.geomspace(500, 200_000, 24).astype(int)

    def seconds(n: int) -> float:
        start = time.perf_counter()
        TSNE(random_state=0, n_jobs=n_jobs).fit(X[:n])
        return time.perf_counter() - start

    times = np.min([[seconds(n) for n in sizes] for _ in range(3)], axis=0)
    print_header(*map(str, sizes))
    print_row(*(f"{value:.2f}" for value in times))
    print(
        f"\nThe largest fall is {(1 - times / np.maximum.accumulate(times)).max():.0%}."
    )


def _fit_mapped(path: Path, n_jobs: int) -> tools.Run:
    """Its memory is the most that wasn't a file's pages, as only Linux tells."""
    X, process = np.load(path, mmap_mode="r"), psutil.Process()
    TSNE(max_iter=250).fit(X[: tools.OUR_WARM_UP_ROWS])
    with ThreadPoolExecutor(1) as pool:
        start, peak = time.perf_counter(), 0
        fit = pool.submit(TSNE(random_state=0, n_jobs=n_jobs).fit_transform, X)
        while not wait([fit], 0.02).done:
            memory = process.memory_info()
            peak = max(peak, memory.rss - getattr(memory, "shared", 0))
        return tools.Run(time.perf_counter() - start, peak / 1e6, fit.result())


def report_mapped(real: np.ndarray, n_jobs: int) -> None:
    print_header("file", "its MB", "seconds", "peak private MB", "recall")
    X = data.mixed(real, MILLION)[0]
    for dtype in "float32", "float16":
        with tempfile.TemporaryDirectory() as folder, tools.new_process(n_jobs) as pool:
            np.save(path := Path(folder, "X.npy"), X.astype(dtype, copy=False))
            run, size = (
                pool.submit(_fit_mapped, path, n_jobs).result(),
                path.stat().st_size,
            )
        recall = metrics.neighbor_recall(X, run.Y, sample_size=SAMPLED_ROWS)
        cells = f"{size / 1e6:,.0f}", f"{run.seconds:.1f}", f"{run.peak_mb:,.0f}"
        print_row("{:,} x {:,} {}".format(*X.shape, dtype), *cells, f"{recall:.3f}")


def maps_figure(maps: dict[str, tuple[np.ndarray, np.ndarray]]):
    size = 4.5 * len(maps), 4.5
    figure, axes = pyplot.subplots(
        1, len(maps), figsize=size, layout="constrained", squeeze=False
    )
    for ax, (title, (Y, labels)) in zip(axes[0], maps.items(), strict=True):
        plot.scatter(Y, labels, title=title, ax=ax)
    return figure


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--most-rows", type=int, default=max(SIZES))
    parser.add_argument("--embeddings", default="gpt2", help=data.DATA_HELP)
    arguments = parser.parse_args()
    mnist, threads, cases = (
        data.Mnist(arguments.mnist),
        arguments.threads,
        arguments.cases,
    )
    print(f"Rows of 50 columns: {mnist.name}, in mixtures of four near rows.")
    print_header("data", "seconds", "peak MB", "recall", "global", "label accuracy")
    maps = {}
    for n in [n for n in SIZES if n <= arguments.most_rows] * ("scaling" in cases):
        X, labels = mnist.mixed(n)
        run = report(f"{n:,} x 50", X, labels, threads)
        if n >= DRAWN_ROWS:
            maps[f"{n:,} rows"] = run.Y[:DRAWN_ROWS], labels[:DRAWN_ROWS]
    if "embeddings" in cases:
        real = data.load(arguments.embeddings)[0]
        for X in real, data.mixed(real, 10 * len(real))[0]:
            kind = "embeddings" if X is real else "embeddings, mixed"
            report("{:,} x {:,} {}".format(*X.shape, kind), X, None, threads)
    if "counts" in cases:
        for n in 10_000, 100_000:
            report(f"{n:,} x 20,000 sparse counts", *data.counts(n), threads)
    if arguments.pictures and maps:
        save(maps_figure(maps), arguments.pictures, "million")
    if "steps" in cases:
        report_steps(mnist, threads)
    if "mapped" in cases:
        report_mapped(data.load(arguments.embeddings)[0], threads)
    if "stages" in cases:
        report_stages(mnist, threads)


if __name__ == "__main__":
    main()
