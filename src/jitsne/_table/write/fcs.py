"""Giving an FCS file back with further channels, for a cytometrist's own software."""

import math
import re
from array import array
from pathlib import Path
from typing import Any

import numpy as np

from ..names import unused_name
from ..read.fcs import amplifier_of, unamplified
from ..read.fcs_file import load

# These describe the old file's layout, which FlowIO writes anew.
_LAYOUT = re.compile(r"(begin|end)(data|stext|analysis)|p\d+(e|datatype)|datatype|mode")


def write_fcs(path: Path, original: Path, added: dict[str, Any], start: int) -> int:
    """The file's events have the rows of `added` from `start` on. Returns their number.

    The values stay uncompensated, beside the file's own spillover matrix. FCS 3.1 wants
    floats to be linear, so those of a logarithmic amplifier are converted.
    """
    from flowio import create_fcs

    text, columns, _ = load(original)
    keywords = {k: v for k, v in text.items() if v and not _LAYOUT.fullmatch(k)}
    numbers, rows = range(1, len(columns) + 1), len(columns[0])
    detectors = [text.get(f"p{n}n") or f"P{n}" for n in numbers]
    markers = [text.get(f"p{n}s", "") for n in numbers]
    for n in numbers:
        if (amplifier := amplifier_of(text, n)).decades:
            columns[n - 1] = unamplified(columns[n - 1].astype(float), amplifier)
            top = max(amplifier.lowest * 10**amplifier.decades, columns[n - 1].max())
            keywords |= {f"p{n}r": str(math.ceil(top)), f"p{n}g": "1"}
            keywords[f"p{n}d"] = (
                f"Logarithmic,{amplifier.decades:g},{amplifier.lowest:g}"
            )
    for name, values in added.items():
        detectors = [
            unused_name(d, {*detectors, *added}) if d == name else d for d in detectors
        ]
        columns.append(values[start : start + rows])
        detectors.append(name)
        markers.append("")
        low, high = math.floor(values.min()), math.ceil(values.max()) + 1
        keywords[f"p{len(columns)}r"] = str(max(high, -low))
        keywords[f"p{len(columns)}d"] = f"Linear,{low},{high}"
    events = array("f", np.column_stack(columns).astype(np.float32).tobytes())
    with path.open("wb") as file:
        create_fcs(file, events, detectors, markers, keywords)
    return rows
