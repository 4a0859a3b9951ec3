"""The command's flags."""

import argparse
from pathlib import Path
from typing import Any

from .._estimator import TSNE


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


# The estimator's parameters that have a flag: their type, and their help.
PARAMETERS: dict[str, tuple[Any, str]] = {
    "n_components": (int, "dimensions of the map"),
    "perplexity": (_number_or_auto, "neighbours of each row, or auto (default: 30)"),
    "max_iter": (int, "more iterations buy a better map"),
    "metric": (str, "distance between rows, such as cosine"),
    "init": (str, "pca, spectral or random"),
    "method": (str, "auto, barnes_hut, fft or exact"),
    "objective": (str, "auto, kl, bce or sne"),
    "exaggeration": (float, "more gives tighter clusters"),
    "global_structure": (float, "from 0 to 1; more keeps the data's overall shape"),
    "supervision": (float, "from 0 to 1; more parts the rows by their --labels"),
    "target_type": (str, "auto, classes or numbers: what those labels are"),
    "density": (float, "from 0 to 1; more lets a cluster's area show its spread"),
    "random_state": (int, "the seed"),
    "n_jobs": (int, "threads; every core by default"),
}
_NAMES: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}
_SWITCH: dict[str, Any] = {"action": "store_const", "const": True}
# The flags for tables, under the headings of the help. argparse accepts any unambiguous
# start of a flag, so a new flag must not begin like one that scripts may abbreviate.
TABLE_FLAGS: dict[str, dict[str, dict[str, Any]]] = {
    "which columns of a table to map": {
        "columns": _NAMES | {"help": "map these, or those of a pattern such as 'CD*'"},
        "text": _NAMES | {"help": "map by the words in these"},
        "without": _NAMES | {"help": "keep these out of the map and the page"},
        "genes": _NAMES | {"metavar": "GENE", "help": "show these genes of an .h5ad"},
        "unscaled": _SWITCH | {"help": "standardise no column"},
        "scaled": _SWITCH | {"help": "standardise every column of numbers"},
        "arcsinh": {
            "type": _cofactor,
            "metavar": "COFACTOR",
            "help": "map arcsinh(x / COFACTOR), as cytometrists do",
        },
        "keep_far": _SWITCH | {"help": "map values far from all others as they are"},
    },
    "how to read a table, where the file leaves it open": {
        "separator": {"type": _separator, "help": "such as ';', tab or space"},
        "decimal": {"choices": ("point", "comma"), "help": "the decimal mark"},
        "charset": {"help": "the text's encoding, such as cp1251 or shift_jis"},
        "sheet": {"help": "the sheet of a workbook (default: the fullest)"},
        "skip_rows": {"type": _count, "metavar": "N", "help": "rows above the header"},
        "skip_footer": {"type": _count, "metavar": "N", "help": "rows below the data"},
        "no_header": _SWITCH
        | {"help": "the first row is data; the names are x0, x1..."},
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
        help="text such as CSV, JSON Lines, Parquet, a workbook, .h5ad, .fcs or .npy "
        "(default: the digits)",
    )
    parser.add_argument(
        "--labels",
        metavar="COLUMN",
        help="colour by this column or gene, or by a file with a label for each row",
    )
    parser.add_argument(
        "--output",
        metavar="NAME",
        help="write NAME.csv, NAME.html and NAME.png, and NAME.npy for an array. End "
        "it in .parquet or .h5ad for that in place of the CSV (default: FILE_map)",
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
    defaults = TSNE(random_state=0).get_params() | {"perplexity": None}
    for name, (kind, text) in PARAMETERS.items():
        default = defaults[name]
        text += "" if default is None else f" (default: {default})"
        group.add_argument(flag_of(name), type=kind, default=default, help=text)
    return parser
