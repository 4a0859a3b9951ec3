"""How well a map's regions match known labels, and how long finding them takes."""

import time
from pathlib import Path

import numpy as np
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
        cluster_shapes(Y, level.labels)[0][level.labels].mean() for level in levels
    )
    print_row(
        title,
        ", ".join(str(len(level.names)) for level in levels),
        "{:.3f} / {:.3f}".format(*scores),
        f"{whole:.3f}",
        f"{finding / fitting:.2f}",
    )
    return Y, levels


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument(
        "--data", nargs="*", default=[], help=".npz files with X, y and perhaps text"
    )
    arguments = parser.parse_args()
    mnist = Mnist(arguments.mnist)
    print_header(
        "data",
        "regions",
        "best AMI, with / without the graph",
        "whole",
        "time over the fit's",
    )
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


if __name__ == "__main__":
    main()
