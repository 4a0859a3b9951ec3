"""Holds the fast schedule against the classic one, on data that aren't images."""

import ast
import itertools
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib import pyplot

from jitsne import TSNE, plot
from jitsne._optimize.phase import Thrift
from jitsne._optimize.schedule import Tuning
from jitsne._pipeline import Run, fit_map
from jitsne._runtime.threads import start_threads

from . import data
from .quality import Quality, cluster_shapes
from .report import command_line, print_header, print_row, save
from .shapes import SHAPES
from .stages import prepared

# (rows, perplexity, dimensions)
SETTINGS = (
    *((50, 5, 2), (50, 15, 3), (500, 5, 3), (500, 30, 2), (500, 100, 2)),
    *((2000, 5, 2), (2000, 30, 3), (2000, 100, 2), (10_000, 5, 2), (10_000, 100, 2)),
    *((10_000, 30, 3), (50_000, 30, 2)),
)
NOISY_BELOW = 5000  # Rows. Here the mean of five shuffles is compared.
# A cluster is rare below this share of the rows. It is whole if its largest piece holds
# the second share of it, and split or lost if that, or its purity, falls by the third.
RARE, WHOLE, HARM = 0.01, 0.85, 0.1


def qualities(X, perplexity: float, dimensions: int, schedule: str) -> tuple:
    """The quality of each shuffle's map, and the map of the rows as they stand."""
    found, rng = [], np.random.default_rng(0)
    for seed in range(5 if len(X) < NOISY_BELOW else 1):
        order = rng.permutation(len(X))
        tsne = TSNE(
            dimensions, perplexity=perplexity, schedule=schedule, random_state=seed
        )
        Y = tsne.fit_transform(X[order])[order.argsort()]
        found.append(Quality.of(X, Y, perplexity))
    return np.array(found), Y


def shortfalls(fast: np.ndarray, classic: np.ndarray, dimensions: int) -> list[str]:
    """Where the fast mean is worse, even with the classic runs' range as a margin."""
    margin = np.ptp(classic, axis=0) * [-1, 1, 1]
    favoured = Quality(*fast.mean(axis=0) + margin)
    return favoured.shortfalls(Quality(*classic.mean(axis=0)), dimensions)


def some_rows(X, labels, n: int, rng) -> tuple:
    rows = rng.permutation(len(X))[:n]
    return X[rows], labels[rows]


def report_rare_clusters(name: str, X, labels, repeats: int = 3) -> None:
    """On all rows, as medians of shuffles: a single map's pieces are partly luck."""
    sizes, shapes = np.unique(labels, return_counts=True)[1], {}
    for schedule in "fast", "classic":
        found = []
        for seed in range(repeats):
            rows, kinds = some_rows(X, labels, len(X), np.random.default_rng(seed))
            Y = TSNE(schedule=schedule, random_state=seed).fit_transform(rows)
            found.append(cluster_shapes(Y, kinds))
        shapes[schedule] = np.median(found, axis=0)
    fast, classic = shapes.values()
    is_watched = (sizes < RARE * len(X)) & (classic[0] >= WHOLE)
    harmed = np.flatnonzero(is_watched & (fast < classic - HARM).any(axis=0))
    print(
        f"\n{name}: the classic schedule keeps {is_watched.sum()} rare clusters whole."
    )
    print(f"The fast one splits or loses {len(harmed)} of them.")
    for i in harmed:
        print(f"{sizes[i]} rows: largest piece and purity", fast[:, i], classic[:, i])


def sweep(kinds: dict, n: int, name: str, values: list[str]) -> None:
    """The quality of the fast schedule at several values of one tuned number."""
    print_header("data", name, "iterations", "KL", "recall", "global")
    for (title, make), value in itertools.product(kinds.items(), values):
        X, _ = make(n, np.random.default_rng(0))
        rows, request, settings = prepared(X)
        given = ast.literal_eval(value)
        tuning = Tuning(**{name: Thrift(*given) if name == "thrift" else given})
        settings = settings._replace(schedule=settings.schedule._replace(tuning=tuning))
        with start_threads(None) as threads:
            result = fit_map(rows, request, settings, Run(threads)).embedding
        print_row(
            title, value, result.iterations, *Quality.of(X, result.points).cells()
        )


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--most-rows", type=int, default=50_000)
    parser.add_argument(
        "--data", nargs="+", default=[], help="more .npz files with X, y"
    )
    parser.add_argument(
        "--sweep", nargs="+", metavar="WORD", help="a field of Tuning, and its values"
    )
    arguments = parser.parse_args()
    real = {Path(source).stem: data.load(source) for source in arguments.data}
    kinds = {name: SHAPES[name] for name in arguments.shapes}
    kinds |= {name: partial(some_rows, *both) for name, both in real.items()}
    if arguments.sweep:
        return sweep(
            kinds, arguments.most_rows, arguments.sweep[0], arguments.sweep[1:]
        )
    print_header(
        *("data", "rows", "perplexity", "dimensions"),
        *("KL, fast / classic", "recall", "global", "fast is worse in"),
    )
    settings = [setting for setting in SETTINGS if setting[0] <= arguments.most_rows]
    pictured = {}
    for setting, name in itertools.product(settings, kinds):
        n, perplexity, dimensions = setting
        X, color = kinds[name](n, np.random.default_rng(0))
        if len(X) < n:
            continue
        fast, fast_map = qualities(X, perplexity, dimensions, "fast")
        classic, classic_map = qualities(X, perplexity, dimensions, "classic")
        means = zip(fast.mean(axis=0), classic.mean(axis=0), strict=True)
        cells = [f"{ours:.3f} / {theirs:.3f}" for ours, theirs in means]
        worse = shortfalls(fast, classic, dimensions)
        print_row(name, f"{n:,}", perplexity, dimensions, *cells, ", ".join(worse))
        if dimensions == 2 and name in SHAPES:
            pictured[name] = color, fast_map, classic_map
    for name, (X, labels) in real.items():
        if np.unique(labels, return_counts=True)[1].min() < RARE * len(X):
            report_rare_clusters(name, X, labels)
    if arguments.pictures:
        size = 2.6 * len(pictured), 5.6
        figure, axes = pyplot.subplots(
            2, len(pictured), figsize=size, layout="constrained"
        )
        for column, (name, (color, *maps)) in zip(
            axes.T.reshape(-1, 2), pictured.items(), strict=True
        ):
            titled = dict(zip((f"{name}, fast", "classic"), maps, strict=True))
            plot.side_by_side(titled, color, axes=column, legend=False)
        save(figure, arguments.pictures, "schedules")


if __name__ == "__main__":
    main()
