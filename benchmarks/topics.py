"""BERTopic's topics with our map and with UMAP's: time, accuracy and stability."""

import time
from itertools import combinations

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score as agreement

from jitsne import TSNE

from .report import command_line, print_header, print_row


def reducer(name: str, seed: int):
    if name == "jitsne":
        return TSNE(5, metric="cosine", random_state=seed)
    from umap import UMAP

    # BERTopic's own settings. A seed costs UMAP its threads, so each run just differs.
    return UMAP(15, 5, min_dist=0.0, metric="cosine")


def topics_of(name: str, seed: int, texts: list[str], X):
    from bertopic import BERTopic

    model, start = BERTopic(umap_model=reducer(name, seed)), time.perf_counter()
    return np.array(model.fit_transform(texts, X)[0]), time.perf_counter() - start


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("data", help="an .npz file with X, y and text")
    parser.add_argument("--rows", type=int, nargs="+", default=[6000, 40_000])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    with np.load(arguments.data) as archive:
        order = np.random.default_rng(0).permutation(len(archive["y"]))
        X, y, texts = (archive[key][order] for key in ("X", "y", "text"))
    X, texts = X.astype(np.float32), texts.tolist()
    print_header(
        "texts",
        "map",
        "seconds",
        "topics",
        "without a topic",
        "AMI with the labels, mean / least",
        "AMI of two seeds, mean / least",
    )
    for name in "jitsne", "UMAP":
        topics_of(name, 0, texts[:6000], X[:6000])  # This compiles.
    for n in arguments.rows:
        for name in "jitsne", "UMAP":
            runs = [
                topics_of(name, s, texts[:n], X[:n]) for s in range(arguments.seeds)
            ]
            found, seconds = zip(*runs, strict=True)
            right = [agreement(y[:n], topics) for topics in found]
            stable = [agreement(*pair) for pair in combinations(found, 2)]
            print_row(
                f"{n:,}",
                name,
                f"{np.median(seconds):.1f}",
                f"{np.mean([topics.max() + 1 for topics in found]):.0f}",
                f"{np.mean(np.array(found) < 0):.2f}",
                *(f"{np.mean(s):.3f} / {min(s):.3f}" for s in (right, stable)),
            )


if __name__ == "__main__":
    main()
