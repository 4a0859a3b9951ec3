"""Maps that use labels or show density, beside supervised UMAP and densMAP."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot

from jitsne import metrics, plot

from . import tools
from .data import DATA_HELP, Mnist, load
from .quality import farthest, label_accuracy
from .report import command_line, print_header, print_row, save

FITTED_ROWS, HELD_OUT_ROWS = 20_000, 10_000
DENSITY_ROWS = 15_000  # densMAP would take many minutes on all.
UMAP = "UMAP-fast"


def shuffled(X, labels):
    order = np.random.default_rng(0).permutation(len(X))
    return X[order], np.unique(labels, return_inverse=True)[1][order]


def compare_labels(title: str, X, labels, threads: int, processes: dict) -> dict:
    n, maps = min(FITTED_ROWS, 2 * len(X) // 3), {}
    held_out, y = slice(n, n + HELD_OUT_ROWS), labels[:n]
    tenth = np.where(np.arange(n) % 10, -1, y)
    for name, tool, given, parameters in (
        ("no labels", "jitsne", None, {}),
        ("a tenth known", "jitsne", tenth, {"supervision": 0.5}),
        ("supervision=0.5", "jitsne", y, {"supervision": 0.5}),
        ("supervised UMAP", UMAP, y, {}),
    ):
        if tool not in processes:
            continue
        task = tools.Task(given, X[held_out])
        run = tools.run(tool, X[:n], threads, 3, processes[tool], task, **parameters)
        print_row(
            title,
            name,
            f"{run.seconds:.2f}",
            f"{label_accuracy(run.Y, y, run.placed, labels[held_out]):.3f}",
            f"{metrics.neighbor_recall(X[:n], run.Y):.3f}",
            f"{farthest(run.Y):.2f}",
        )
        if given is not tenth:
            maps[f"{title}, {name}"] = run.Y, y
    return maps


def compare_density(title: str, X, labels, threads: int, processes: dict) -> dict:
    maps = {}
    for name, tool, parameters in (
        ("density=0", "jitsne", {}),
        ("density=0.5", "jitsne", {"density": 0.5}),
        ("density=1", "jitsne", {"density": 1}),
        ("densMAP", UMAP, {"densmap": True}),
    ):
        if tool not in processes:
            continue
        repeats = 5 if tool == "jitsne" else 1
        run = tools.run(tool, X, threads, repeats, processes[tool], **parameters)
        print_row(
            f"{title}, {len(X):,}",
            name,
            f"{run.seconds:.2f}",
            f"{metrics.density_correlation(X, run.Y):.3f}",
            f"{metrics.neighbor_recall(X, run.Y):.3f}",
            f"{metrics.global_correlation(X, run.Y):.3f}",
        )
        maps[f"{title}, {name}"] = run.Y, labels
    return maps


def grid_of(rows: list[dict]):
    shape = len(rows), len(rows[0])
    size = 3.3 * shape[1], 3.3 * shape[0]
    figure, axes = pyplot.subplots(
        *shape, figsize=size, layout="constrained", squeeze=False
    )
    for row, maps in zip(axes, rows, strict=True):
        for ax, (title, (Y, labels)) in zip(row, maps.items(), strict=True):
            options = {"categorical": True, "legend": False, "names": False}
            plot.scatter(Y, labels, title=title, ax=ax, **options)
    return figure


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--labelled", nargs="*", default=[], help=DATA_HELP)
    parser.add_argument("--uneven", nargs="*", default=[], help="the same, for density")
    parser.add_argument("--density-rows", type=int, default=DENSITY_ROWS)
    arguments = parser.parse_args()
    mnist, threads = Mnist(arguments.mnist), arguments.threads

    def sets(sources: list[str], rows: int | None = None):
        named = {Path(source).stem: load(source) for source in sources}
        for title, data in {
            mnist.name: (mnist.components, mnist.labels),
            **named,
        }.items():
            yield title, *(part[:rows] for part in shuffled(*data))

    with tools.processes_for(["jitsne", UMAP], threads) as processes:
        print_header(
            "data", "map", "seconds", "held-out accuracy", "recall", "farthest"
        )
        labelled = [
            compare_labels(*data, threads, processes)
            for data in sets(arguments.labelled)
        ]
        print_header("data", "map", "seconds", "density", "recall", "global")
        uneven = [
            compare_density(*data, threads, processes)
            for data in sets(arguments.uneven, arguments.density_rows)
        ]
    if arguments.pictures:
        save(grid_of(labelled), arguments.pictures, "umap-labels")
        save(grid_of(uneven), arguments.pictures, "umap-density")


if __name__ == "__main__":
    main()
