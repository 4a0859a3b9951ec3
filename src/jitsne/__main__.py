"""The demonstration: `python -m jitsne` maps the digits, or a .npy file."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from . import TSNE
from ._input.halves import uncondensed


def _number_or_auto(text: str) -> float | str:
    return text if text == "auto" else float(text)


# The estimator's parameters that have a flag: their type, and their help.
_FLAGS: dict[str, tuple[Any, str]] = {
    "n_components": (int, "dimensions of the map"),
    "perplexity": (_number_or_auto, "effective neighbours of each row, or auto"),
    "max_iter": (int, "more iterations buy a better map"),
    "metric": (str, "distance between rows, such as cosine"),
    "init": (str, "pca, or random, which --metric precomputed needs"),
    "method": (str, "auto, barnes_hut, fft or exact"),
    "objective": (str, "kl, bce or sne"),
    "exaggeration": (float, "more gives tighter clusters"),
    "random_state": (int, "the seed"),
    "n_jobs": (int, "threads; every core by default"),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m jitsne",
        description="Make a t-SNE map, and write its coordinates and its picture.",
    )
    parser.add_argument(
        "data",
        nargs="?",
        type=Path,
        help=".npy file with a row for each sample (default: scikit-learn's digits)",
    )
    parser.add_argument(
        "--labels", type=Path, help=".npy file with a label or value for each row"
    )
    parser.add_argument(
        "--output",
        metavar="NAME",
        help="write NAME.npy and NAME.png (default: the data's name, then _map)",
    )
    defaults = TSNE(random_state=0).get_params()
    for name, (kind, text) in _FLAGS.items():
        default = defaults[name]
        text += "" if default is None else f" (default: {default})"
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, type=kind, default=default, help=text)
    return parser


def _read(path: Path) -> Any:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(
            f"{path} is not a .npy file of numbers or text ({error}). Write it with "
            "numpy.save, from an array whose dtype is not object."
        ) from error


def _outputs(arguments: argparse.Namespace, name: str) -> tuple[Path, Path]:
    stem = arguments.output or f"{name}_map"
    coordinates, picture = Path(f"{stem}.npy"), Path(f"{stem}.png")
    if not coordinates.parent.is_dir():
        raise ValueError(f"There is no folder {coordinates.parent}. Change --output.")
    for source in filter(None, (arguments.data, arguments.labels)):
        if coordinates.exists() and coordinates.samefile(source):
            raise ValueError(f"The map would overwrite {source}. Change --output.")
    return coordinates, picture


def _draw(Y: Any, labels: Any, title: str, path: Path) -> None:
    try:
        from . import plot
    except ModuleNotFoundError as error:
        print(f"No picture: {error}")
        return
    plot.pyplot.switch_backend("agg")  # A file needs no display.
    figure: Any = plot.scatter(Y[:, :3], labels, title=title).figure
    figure.savefig(path, dpi=150)
    print(f"Wrote {path}")


def _run(arguments: argparse.Namespace) -> None:
    if arguments.data is None:
        name, (X, labels) = "digits", load_digits(return_X_y=True)
    else:
        name, X, labels = arguments.data.stem, _read(arguments.data), None
    if arguments.metric == "precomputed":
        X = uncondensed(X)
    if arguments.labels:
        labels = _read(arguments.labels)
        if labels.shape not in (X.shape[:1], (*X.shape[:1], 1)):
            raise ValueError(
                f"The labels have the shape {labels.shape} and the data {X.shape}. "
                "Pass one label for each row."
            )
    coordinates, picture = _outputs(arguments, name)
    tsne = TSNE(**{key: getattr(arguments, key) for key in _FLAGS})
    start = time.perf_counter()
    Y = tsne.fit_transform(X)
    np.save(coordinates, Y)  # This comes first, since printing may fail.
    print(
        f"Mapped {len(X):,} x {X.shape[1]:,} in {time.perf_counter() - start:.2f} s "
        f"(a first run includes compiling). KL divergence: {tsne.kl_divergence_:.3f}"
    )
    print(f"Wrote {coordinates}")
    _draw(Y, labels, name, picture)


def _main() -> None:
    parser = _parser()
    try:
        _run(parser.parse_args())
    except (MemoryError, OSError, RuntimeError, TypeError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")


if __name__ == "__main__":
    _main()
