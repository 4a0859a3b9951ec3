"""Measures global shape, anchors, added rows, scores, 5-D maps and other starts."""

from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_mutual_info_score, roc_auc_score

from jitsne import TSNE, affinity_matrix, metrics, plot

from . import data, tools
from .features import timed
from .quality import Quality, cluster_shapes, moved, moved_but_for_size
from .report import command_line, print_header, print_row, save

seeded = partial(TSNE, random_state=0)
FOR_CLUSTERING = {"n_components": 5, "objective": "bce", "compactness": 1}
HDBSCAN_ROWS = 15_000  # scikit-learn's HDBSCAN would take minutes on all.


class Study:
    """The data sets by name, and the folder for pictures."""

    def __init__(self, arguments):
        mnist = data.Mnist(arguments.mnist)
        self.sets = {Path(name).stem: data.load(name) for name in arguments.data}
        self.sets["MNIST"] = mnist.components, mnist.labels
        self.clustered = {Path(name).stem: data.load(name) for name in arguments.topics}
        self.clustered["MNIST"] = self.sets["MNIST"]
        self.related, self.folder = arguments.related, arguments.pictures
        self.plain = cache(lambda name: seeded().fit(self.sets[name][0]))

    def picture(self, name: str, maps: dict, color, **options) -> None:
        if self.folder:
            save(plot.side_by_side(maps, color, **options)[0].figure, self.folder, name)


def best_times(*calls) -> np.ndarray:
    """The least of three times of each call, taken in turns."""
    return np.min([[timed(call)[0] for call in calls] for _ in range(3)], axis=0)


def global_shape(study: Study) -> None:
    peers = [name for name in ("UMAP-fast", "PaCMAP") if tools.is_installed(name)]
    print_header(
        *("data", "global, 0 / 0.5", *peers, "recall, 0 / 0.5", "time, 0.5 over 0")
    )
    with tools.new_process(2) as process:
        for name, (X, labels) in study.sets.items():
            fits = [seeded(global_structure=share) for share in (0, 0.5)]
            seconds = best_times(*(partial(tsne.fit, X) for tsne in fits))
            maps = [tsne.embedding_ for tsne in fits]
            theirs = [tools.run(peer, X, 2, process=process).Y for peer in peers]
            shape = [f"{metrics.global_correlation(X, Y):.3f}" for Y in maps + theirs]
            recall = " / ".join(f"{metrics.neighbor_recall(X, Y):.3f}" for Y in maps)
            ratio = f"{seconds[1] / seconds[0]:.2f}"
            print_row(name, " / ".join(shape[:2]), *shape[2:], recall, ratio)
            titled = dict(zip(("default", "global_structure=0.5"), maps, strict=True))
            if name == next(iter(study.sets)):
                study.picture("shape-global", titled, labels, legend=False)
    pieces = [f"{cluster_shapes(Y, labels)[0].min():.2f}" for Y in maps]
    print("\nThe least share of a digit in its largest piece:", " / ".join(pieces))


def anchors(study: Study) -> None:
    first, second = (data.load(name)[0] for name in study.related)
    X, rng = study.sets["MNIST"][0][:20_000], np.random.default_rng(0)
    pairs = {" to ".join(study.related): (first, second)}
    for level in 0.8, 1.3:
        noise = level * X.std() * rng.standard_normal(X.shape, np.float32)
        pairs[f"MNIST, with noise of {level} deviations"] = X, X + noise
    pairs["MNIST's even components to its odd ones"] = X[:, ::2], X[:, 1::2]
    print_header("data", "moved, anchored / free", "recall, anchored / free")
    for name, (before, after) in pairs.items():
        Y = seeded().fit_transform(before)
        maps = [seeded().fit_transform(after, anchors=given) for given in (Y, None)]
        steps = " / ".join(f"{moved(Y, Z):.3f}" for Z in maps)
        recalls = " / ".join(f"{metrics.neighbor_recall(after, Z):.3f}" for Z in maps)
        print_row(name, steps, recalls)
        if before is first:
            one, other = study.related
            titled = {one: Y, f"{other}, free": maps[1], f"{other}, anchored": maps[0]}
            sectors = KMeans(10, random_state=0).fit_predict(Y)
            study.picture("shape-anchors", titled, sectors, legend=False)


def _new_kind(X, labels, kind) -> tuple[str, dict, np.ndarray]:
    order = (labels == kind).argsort(kind="stable")
    X, is_new = X[order], labels[order] == kind
    tsne = seeded().fit(X[~is_new])
    maps = {"transform": np.r_[tsne.embedding_, tsne.transform(X[is_new])]}
    maps["partial_fit"] = tsne.partial_fit(X[is_new]).embedding_
    both = maps["partial_fit"], seeded().fit_transform(X)
    purity = " / ".join(f"{cluster_shapes(Y, is_new)[1][1]:.2f}" for Y in both)
    return purity, maps, np.where(is_new, "new", "old")


def adding(study: Study) -> None:
    print_header(
        *("data", "a tenth: time over a new fit's", "a quarter: moved"),
        *("25 batches: KL over one fit's", "recall over one fit's"),
        "new kind: purity / a new fit's",
    )
    for name, (X, labels) in (study.sets | study.clustered).items():
        order = np.random.default_rng(0).permutation(len(X))
        X, labels, old = X[order], labels[order], len(X) * 10 // 11
        waiting, fresh = [seeded().fit(X[:old]) for _ in range(3)], seeded()
        seconds = best_times(
            lambda waiting=waiting, new=X[old:]: waiting.pop().partial_fit(new),
            partial(fresh.fit, X),
        )
        tsne = seeded().fit(X[: len(X) * 4 // 5])
        before = tsne.embedding_
        after = tsne.partial_fit(X[len(before) :]).embedding_[: len(before)]
        tsne = seeded()
        for batch in np.array_split(X, 25):
            tsne.partial_fit(batch)
        grown, whole = (Quality.of(X, e.embedding_) for e in (tsne, fresh))
        kinds, sizes = np.unique(labels, return_counts=True)
        purity, maps, ages = _new_kind(
            X, labels, kinds[abs(sizes - len(X) / 11).argmin()]
        )
        ratios = [seconds[0] / seconds[1], moved_but_for_size(before, after)]
        ratios += [grown.kl / whole.kl, grown.recall / whole.recall]
        print_row(name, *(f"{value:.3f}" for value in ratios), purity)
        if name == "MNIST":
            study.picture("shape-adding", maps, ages)


def scores(study: Study) -> None:
    print_header(
        "data",
        "AUC of each held-out kind",
        "mean",
        "known rows below 0.05",
        "noise below 0.01",
    )
    for name, (X, labels) in study.sets.items():
        if len(kinds := np.unique(labels)) > 10:
            continue
        is_new = np.random.default_rng(0).random(len(X)) < 1 / 7
        areas, alarms = [], []
        for kind in kinds:
            tsne = seeded(max_iter=250).fit(X[~is_new & (labels != kind)])
            found, is_known = tsne.score_samples(X[is_new]), labels[is_new] != kind
            areas.append(roc_auc_score(is_known, found))
            alarms.append(np.mean(found[is_known] < 0.05))
            if name == "MNIST" and kind == 0:
                maps = {
                    "new rows, on a map that has no zeros": tsne.transform(X[is_new])
                }
                verdicts = np.where(found < 0.05, "score below 0.05", "familiar")
                study.picture("shape-scores", maps, verdicts)
        each = ", ".join(f"{area:.2f}" for area in areas)
        # Noise with each column's own mean and spread is the hardest to tell.
        noise = np.random.default_rng(0).normal(X.mean(0), X.std(0), (1000, X.shape[1]))
        caught = np.mean(study.plain(name).score_samples(noise) < 0.01)
        print_row(name, each, *(f"{np.mean(v):.3f}" for v in (areas, alarms, caught)))


def clustering(study: Study) -> None:
    print_header("data", "5-D map", "seconds", "AMI of k-means", "AMI of HDBSCAN")
    umap = {"n_components": 5, "min_dist": 0.0}  # As BERTopic calls it.
    peers = {"UMAP-fast": umap} if tools.is_installed("UMAP-fast") else {}
    with tools.new_process(2) as process:
        for name, (X, labels) in study.clustered.items():
            some = np.random.default_rng(0).permutation(len(X))[:HDBSCAN_ROWS]
            for tool, parameters in ({"jitsne": FOR_CLUSTERING} | peers).items():
                seconds, _, Y, _ = tools.run(tool, X, 2, process=process, **parameters)
                means = KMeans(len(set(labels)), n_init=5, random_state=0).fit_predict(
                    Y
                )
                dense = HDBSCAN(15, copy=True).fit_predict(Y[some])
                found = (labels, means), (labels[some], dense)
                cells = (f"{adjusted_mutual_info_score(*pair):.3f}" for pair in found)
                print_row(name, tool, f"{seconds:.1f}", *cells)
                if (name, tool) == ("MNIST", "jitsne"):
                    maps = {"the 5-D map's k-means": study.plain(name).embedding_}
                    study.picture("shape-clusters", maps, means)


def starts(study: Study) -> None:
    X, labels = (part[:10_000] for part in study.sets["MNIST"])
    distances, given = cdist(X, X).astype(np.float32), {"metric": "precomputed"}
    maps = {
        "default": seeded().fit_transform(X),
        "our own affinities": seeded().fit_transform(X, affinities=affinity_matrix(X)),
        "distances, random": seeded(init="random", **given).fit_transform(distances),
        "distances, spectral": seeded(init="spectral", **given).fit_transform(
            distances
        ),
    }
    print_header("10,000 rows of MNIST", "KL", "recall", "global")
    for name, Y in maps.items():
        print_row(name, *Quality.of(X, Y).cells())
    study.picture("shape-affinities", dict([*maps.items()][:2]), labels)
    study.picture("shape-spectral", dict([*maps.items()][2:]), labels)


CASES = {
    f.__name__: f for f in (global_shape, anchors, adding, scores, clustering, starts)
}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--data", nargs="+", default=[], help=".npz files with X, y")
    parser.add_argument("--topics", nargs="+", default=[], help="the same, to cluster")
    parser.add_argument(
        "--related",
        nargs=2,
        default=["gpt2", "distilgpt2"],
        help="two sets of the same rows, each " + data.DATA_HELP,
    )
    arguments = parser.parse_args()
    study = Study(arguments)
    for name in arguments.cases:
        CASES[name](study)


if __name__ == "__main__":
    main()
