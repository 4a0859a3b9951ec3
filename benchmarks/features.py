"""Times `transform` against openTSNE's, the BCE objective, and the map metrics."""

import time

from sklearn.datasets import load_digits

from jitsne import TSNE, metrics

from . import tools
from .data import Mnist
from .quality import Quality, label_accuracy
from .report import command_line, print_header, print_row

CASES = ("transform", "bce", "metrics")


def timed(function, *arguments, **options) -> tuple[float, object]:
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def compare_transform(mnist: Mnist, threads: int) -> None:
    """The first call after a fit, which builds whatever index it needs."""
    old, new = mnist.components[:60_000], mnist.components[60_000:]
    labels, new_labels = mnist.labels[:60_000], mnist.labels[60_000:]
    TSNE(random_state=0).fit(old[:10_000]).transform(new)  # Compiles.
    ours = TSNE(random_state=0, n_jobs=threads).fit(old)
    fitted = {"jitsne": (ours, ours.embedding_)}
    if tools.is_installed("openTSNE"):
        import openTSNE

        embedding = openTSNE.TSNE(n_jobs=threads, random_state=0).fit(old)
        fitted["openTSNE"] = embedding, embedding
    print_header("10,000 placed among 60,000", "seconds", "label accuracy")
    for name, (model, Y) in fitted.items():
        seconds, placed = timed(model.transform, new)
        accuracy = label_accuracy(Y, labels, placed, new_labels)
        print_row(name, f"{seconds:.2f}", f"{accuracy:.4f}")


def compare_objectives(mnist: Mnist, threads: int) -> None:
    print_header("data", "objective", "seconds", "KL", "recall", "global")
    for title, X in ("digits", load_digits().data), ("70,000 x 50", mnist.components):
        for name, parameters in {
            "kl": {},
            "bce": {"objective": "bce"},
            "bce, compactness=1": {"objective": "bce", "compactness": 1},
        }.items():
            run = tools.run("jitsne", X, threads, **parameters)
            print_row(title, name, f"{run.seconds:.2f}", *Quality.of(X, run.Y).cells())


def time_metrics(mnist: Mnist, threads: int) -> None:
    X = mnist.components
    Y = TSNE(random_state=0).fit_transform(X)
    print_header("metric on 70,000 x 50", "seconds")
    for name in metrics.__all__:
        seconds, _ = timed(getattr(metrics, name), X, Y, n_jobs=threads)
        print_row(name, f"{seconds:.2f}")
    seconds, _ = timed(metrics.neighbor_recall, X, Y, per_point=True, n_jobs=threads)
    print_row("neighbor_recall, per point", f"{seconds:.2f}")


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    arguments = parser.parse_args()
    mnist = Mnist(arguments.mnist)
    print(f"On {mnist.name}, with {arguments.threads} threads.")
    for name, case in zip(
        CASES, (compare_transform, compare_objectives, time_metrics), strict=True
    ):
        if name in arguments.cases:
            case(mnist, arguments.threads)


if __name__ == "__main__":
    main()
