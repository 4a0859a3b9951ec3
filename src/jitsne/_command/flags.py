"""The command's flags. Nothing here may import a library that takes long to load."""

import argparse
from pathlib import Path
from typing import Any

from .. import __version__


def _number_or_auto(text: str) -> float | str:
    return text if text == "auto" else float(text)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is no count. Pass 0 or more.")
    return int(text)


def _cofactor(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("Pass a number above 0, such as 5 or 150.")
    return float(text)


def _separator(text: str) -> str:
    character = {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text)
    if len(character) != 1 or character in '"\r\n':
        raise argparse.ArgumentTypeError("Pass one character, or tab, or space.")
    return character


# The estimator's parameters that have a flag: their type, default and help.
PARAMETERS: dict[str, tuple[Any, Any, str]] = {
    "n_components": (int, 2, "dimensions of the map"),
    "perplexity": (_number_or_auto, None, "neighbours of a row, or auto (default: 30)"),
    "max_iter": (int, 1000, "more iterations buy a better map"),
    "metric": (str, "euclidean", "distance between rows, such as cosine"),
    "init": (str, "pca", "pca, spectral or random"),
    "method": (str, "auto", "auto, barnes_hut, fft or exact"),
    "objective": (str, "auto", "auto, kl, bce or sne"),
    "exaggeration": (float, 1.0, "more gives tighter clusters"),
    "global_structure": (float, 0.0, "from 0 to 1; more keeps the overall shape"),
    "supervision": (float, 0.0, "from 0 to 1; more parts the rows by their --labels"),
    "target_type": (str, "auto", "auto, classes or numbers: what those labels are"),
    "density": (float, 0.0, "from 0 to 1; more lets a cluster's area show its spread"),
    "random_state": (int, 0, "the seed"),
    "n_jobs": (int, None, "threads; every core by default"),
}
_NAMES: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}
_SWITCH: dict[str, Any] = {"action": "store_const", "const": True}
_EITHER: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
# The flags for tables, under the headings of the help.
TABLE_FLAGS: dict[str, dict[str, dict[str, Any]]] = {
    "which columns of a table to map": {
        "columns": _NAMES | {"help": "map these, or those of a pattern such as 'CD*'"},
        "text": _NAMES | {"help": "map by the words in these"},
        "model": {
            "metavar": "NAME",
            "help": "map the --text or the images by their meaning to this model, "
            "from Hugging Face or a folder",
        },
        "without": _NAMES | {"help": "keep these out of the map and the page"},
        "genes": _NAMES | {"metavar": "GENE", "help": "show these genes of an .h5ad"},
        "unscaled": _SWITCH | {"help": "standardise no column"},
        "scaled": _SWITCH | {"help": "standardise every column of numbers"},
        "arcsinh": {
            "type": _cofactor,
            "metavar": "COFACTOR",
            "help": "map arcsinh(x / COFACTOR), as cytometrists do",
        },
        "counts": _EITHER
        | {"help": "normalise raw counts, and map the components of their logarithms"},
        "join": {
            "type": Path,
            "action": "append",
            "metavar": "FILE",
            "help": "add this table's columns, unmapped, by the key that both have",
        },
        "keep_far": _SWITCH | {"help": "map values far from all others as they are"},
    },
    "how to read a table, where the file leaves it open": {
        "transpose": _EITHER | {"help": "whether the samples are the file's columns"},
        "separator": {"type": _separator, "help": "such as ';', tab or space"},
        "decimal": {"choices": ("point", "comma"), "help": "the decimal mark"},
        "charset": {"help": "the text's encoding, such as cp1251 or shift_jis"},
        "sheet": {"help": "the sheet of a workbook (default: the fullest)"},
        "skip_rows": {"type": _count, "metavar": "N", "help": "rows above the header"},
        "skip_footer": {"type": _count, "metavar": "N", "help": "rows below the data"},
        "no_header": _SWITCH
        | {"help": "the first row is data; the names are x0, x1..."},
        "header_rows": {
            "type": _count,
            "metavar": "N",
            "help": "rows of the header, of which the first has the names",
        },
        "gaps": _NAMES | {"metavar": "TEXT", "help": "more ways to write a gap"},
    },
}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="jitsne",
        usage="jitsne [FILE ...] [--columns COLUMN ...] [--labels COLUMN] [options]",
        description="Make a t-SNE map of a file's rows. Write it as a table, as a page "
        "to explore and as a picture.",
    )
    parser.add_argument(
        "data",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="text such as CSV, JSON, ARFF, Parquet, a workbook, .h5ad, Cell Ranger's "
        "output, .fcs, .npy, or a folder of them or of images (default: the digits)",
    )
    parser.add_argument("--version", action="version", version=f"jitsne {__version__}")
    parser.add_argument(
        "--labels",
        metavar="COLUMN",
        help="colour by this column or gene, or by a file with a label for each row",
    )
    parser.add_argument(
        "--output",
        metavar="NAME",
        help="write NAME.csv, NAME.html and NAME.png, and NAME.npy for an array. End "
        "it in .csv, .parquet, .h5ad or .fcs to choose the table's kind. Parquet gives "
        "Parquet (default: FILE_map)",
    )
    parser.add_argument(
        "--onto",
        type=Path,
        metavar="MAP",
        help="place the rows in this earlier FILE_map.csv, and add each one's novelty. "
        "Repeat the flags that made it",
    )
    parser.add_argument(
        "--regions",
        action="store_true",
        help="add each row's regions and their names to the table",
    )
    parser.add_argument(
        "--images",
        metavar="COLUMN",
        help="show the image files that this column names, from the table's folder",
    )
    parser.add_argument(
        "--force", action="store_true", help="overwrite files that jitsne didn't write"
    )
    parser.add_argument(
        "--compile",
        action="store_true",
        help="map nothing, but compile what default fits need, as for an image",
    )
    for heading, flags in TABLE_FLAGS.items():
        group = parser.add_argument_group(heading)
        for name, options in flags.items():
            group.add_argument(flag_of(name), **options)
    group = parser.add_argument_group("parameters of jitsne.TSNE")
    for name, (kind, default, text) in PARAMETERS.items():
        text += "" if default is None else f" (default: {default})"
        group.add_argument(flag_of(name), type=kind, default=default, help=text)
    return parser
