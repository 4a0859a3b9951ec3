"""How well a map's regions match known labels, and how long finding them takes."""

import time
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits, make_swiss_roll
from sklearn.metrics import adjusted_mutual_info_score

from jitsne import TSNE, find_regions, plot

from .data import Mnist
from .quality import cluster_shapes
from .report import command_line, print_header, print_row, save


def least_seconds(action):
    times = []
    for _ in range(3):
        start, result = time.perf_counter(), action()
        times.append(time.perf_counter() - start)
    return min(times), result


def report(title: str, X, labels, table):
    fitting, tsne = least_seconds(lambda: TSNE(random_state=0).fit(X))
    Y, graph = tsne.embedding_, tsne.neighbor_graph_
    finding, levels = least_seconds(lambda: find_regions(Y, table, graph=graph))
    scores = [
        max(adjusted_mutual_info_score(labels, level.labels) for level in found)
        for found in (levels, find_regions(Y))
    ]
    whole = min(
        cluster_shapes(Y, level.labels)[0][level.labels].mean() for level in levels[1:]
    )
    first = levels[0]
    print_row(
        title,
        ", ".join(str(len(level.names)) for level in levels),
        "{:.3f} / {:.3f}".format(*scores),
        f"{whole:.3f}",
        f"{np.mean(first.labels == 0):.2f}",
        f"{first.distinct.sum()}, {first.distinct[first.labels].mean():.2f}",
        f"{finding / fitting:.2f}",
    )
    return Y, levels


def false_gaps(seeds: int) -> None:
    """In data that has none, the most rows that any level calls distinct."""
    clouds = {
        **{
            f"Gaussian, {d}-D": lambda rng, n, d=d: rng.normal(size=(n, d))
            for d in (2, 3, 5, 10, 50)
        },
        **{f"cube, {d}-D": lambda rng, n, d=d: rng.random((n, d)) for d in (2, 3)},
        "swiss roll": lambda rng, n: make_swiss_roll(
            n, random_state=rng.integers(10**6)
        )[0],
    }
    sizes = 1000, 5000, 20_000
    print_header("data", *(f"{n:,} rows" for n in sizes))
    for name, draw in clouds.items():
        worst = dict.fromkeys(sizes, 0.0)
        for n, seed in product(sizes, range(seeds)):
            tsne = TSNE(random_state=seed).fit(
                draw(np.random.default_rng(100 + seed), n)
            )
            for level in find_regions(tsne.embedding_, graph=tsne.neighbor_graph_):
                worst[n] = max(worst[n], level.distinct[level.labels].mean())
        print_row(name, *(f"{share:.3f}" for share in worst.values()))


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument(
        "--data", nargs="*", default=[], help=".npz files with X, y and perhaps text"
    )
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    mnist = Mnist(arguments.mnist)
    print_header(
        "data",
        "regions",
        "best AMI, with / without the graph",
        "whole",
        "largest",
        "distinct: regions, share of rows",
        "time over the fit's",
    )
    report("digits", *load_digits(return_X_y=True), None)
    report(mnist.name, mnist.components, mnist.labels, mnist.components)
    for source in arguments.data:
        with np.load(source) as archive:
            X, title = archive["X"].astype(np.float32), Path(source).stem
            table = {"text": archive["text"]} if "text" in archive else X
            Y, levels = report(title, X, archive["y"], table)
        if arguments.pictures and table is not X:
            ax = plot.scatter(Y, regions=levels)
            ax.set_axis_off()
            save(ax.figure, arguments.pictures, f"regions-{title}")
    false_gaps(arguments.seeds)


if __name__ == "__main__":
    main()
