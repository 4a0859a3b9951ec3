"""The worst case of a map over many seeds and row orders: strays, tears, far rows."""

from pathlib import Path

import numpy as np
from sklearn.datasets import make_blobs

from jitsne import TSNE

from . import data
from .quality import Exceptions, is_torn, misplaced_count, true_neighbors
from .report import command_line, print_header, print_row

# (rows, clusters)
BLOBS = (1000, 200), (10_000, 200), (20_000, 100), (110_000, 2000), (1_000_000, 100)
TORN_ROWS, TORN_FITS = 20_000, 40


def real_data(sets: dict[str, np.ndarray], seeds: int) -> None:
    print_header("data", "strays, mean", "strays, most", "farthest row, most")
    for name, X in sets.items():
        true, found = true_neighbors(X), []
        for seed in range(seeds):
            order = np.random.default_rng(seed).permutation(len(X))
            Y = TSNE(random_state=seed).fit_transform(X[order])[order.argsort()]
            found.append(Exceptions.of(Y, true))
        strays, farthest, _ = np.transpose(found)
        print_row(
            name, f"{strays.mean():.1f}", int(strays.max()), f"{farthest.max():.2f}"
        )


def tears(mnist: data.Mnist) -> None:
    print_header("global_structure", f"torn, of {TORN_FITS} samples of {mnist.name}")
    for strength in 0, 0.5:
        torn = 0
        for seed in range(TORN_FITS):
            rows = np.random.default_rng(seed).permutation(70_000)[:TORN_ROWS]
            tsne = TSNE(global_structure=strength, random_state=seed)
            torn += is_torn(
                tsne.fit_transform(mnist.components[rows]), mnist.labels[rows]
            )
        print_row(strength, torn)


def blobs(most_rows: int, seeds: int) -> None:
    print_header("rows", "clusters", "rows at another cluster, for each seed")
    for n, count in (both for both in BLOBS if both[0] <= most_rows):
        found = []
        for seed in range(seeds if n < 500_000 else 1):
            X, labels = make_blobs(n, 30, centers=count, random_state=seed)
            found.append(
                misplaced_count(TSNE(random_state=seed).fit_transform(X), labels)
            )
        print_row(f"{n:,}", f"{count:,}", ", ".join(map(str, found)))


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--data", nargs="+", default=[], help=data.DATA_HELP)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--most-rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    mnist = data.Mnist(arguments.mnist)
    sets = {Path(source).stem: data.load(source)[0] for source in arguments.data}
    real_data({mnist.name: mnist.components} | sets, arguments.seeds)
    tears(mnist)
    blobs(arguments.most_rows, arguments.seeds)


if __name__ == "__main__":
    main()
