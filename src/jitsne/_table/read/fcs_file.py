"""An FCS file's keywords, which FlowIO parses, and its stored values."""

import io
import math
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

_BITS = {"I": ("8", "16", "24", "32", "64"), "F": ("32",), "D": ("64",)}
_BYTE_ORDERS = {"1,2": "<", "1,2,3,4": "<", "2,1": ">", "4,3,2,1": ">"}


class Keywords(dict[str, str]):
    """A file's keywords, in lower case and without their "$"."""

    def __init__(self, path: Path, pairs: dict[str, str]) -> None:
        super().__init__(pairs)
        self.path = path

    def refusal(self, cause: str) -> ValueError:
        return ValueError(
            f"{self.path} {cause}. Export the compensated events again, as FCS 3.1 "
            "with floats or as CSV."
        )

    def __missing__(self, key: str) -> str:
        raise self.refusal(f"lacks the keyword ${key.upper()}")

    def numbers(self, key: str, count: int, default: str = "") -> list[float]:
        """The keyword's `count` numbers. The standard allows no negative ones here."""
        value = self.get(key) or default or self[key]
        try:
            numbers = [float(cell) for cell in value.split(",")]
        except ValueError:
            numbers = []
        if len(numbers) != count or not all(0 <= x < math.inf for x in numbers):
            raise self.refusal(f"has the invalid value {value!r} for ${key.upper()}")
        return numbers

    def integer(self, key: str, default: str = "") -> int:
        return int(self.numbers(key, 1, default)[0])


def _parse(path: Path, content: bytes, offset: int = 0) -> Any:
    """FlowIO's reading of the data set that starts at byte `offset`."""
    from flowio import FlowData

    try:
        # `_stored` checks all that FlowIO only warns of.
        with warnings.catch_warnings(action="ignore"):
            return FlowData(
                io.BytesIO(content),
                ignore_offset_error=True,
                ignore_offset_discrepancy=True,
                only_text=True,
                nextdata_offset=offset,
            )
    except MemoryError:
        raise
    except Exception as error:  # FlowIO validates little, so any type may come out.
        cause = str(error)
        if isinstance(error, KeyError):
            cause = f"it lacks the keyword ${str(error.args[0]).upper()}"
        raise ValueError(
            f"{path} is cut short or damaged ({cause}). Copy it again, or export it "
            "again from the cytometer's software."
        ) from error


def _keywords(path: Path, content: bytes, head: Any) -> Keywords:
    # An empty value looks like an escaped delimiter, so FlowIO joins its keyword to the
    # next one.
    delimiter = chr(content[head.header["text_start"]])
    pairs = {key.split(delimiter)[-1]: v.strip() for key, v in head.text.items()}
    text = Keywords(path, pairs)
    # FlowIO skips the supplemental keywords, where the standard allows the matrix too.
    if first := text.integer("beginstext", "0"):
        more = content[first : text.integer("endstext") + 1]
        if matrix := re.search(rb"(?is)(.)\$spillover\1(.*?)\1", more):
            text.setdefault("spillover", matrix[2].decode(errors="replace"))
    return text


def _stored(content: bytes, text: Keywords, start: int, last: int) -> list[np.ndarray]:
    """Each channel's values, in the type that the file has them in.

    FlowIO reads no events of mixed types, which FCS 3.2 allows.
    """
    rows, numbers = text.integer("tot"), range(1, text.integer("par") + 1)
    if text.get("mode", "L").upper() != "L" or not rows or not numbers:
        raise text.refusal("has no list of events")
    bits, order = [text[f"p{n}b"] for n in numbers], text["byteord"].replace(" ", "")
    kinds = [text.get(f"p{n}datatype", text["datatype"]).upper() for n in numbers]
    pairs = list(zip(kinds, bits, strict=True))
    if order not in _BYTE_ORDERS or any(b not in _BITS.get(k, ()) for k, b in pairs):
        raise text.refusal(
            f"stores numbers in a way that jitsne can't read ($DATATYPE "
            f"{'/'.join(sorted({*kinds}))}, $PnB {'/'.join(sorted({*bits}))}, "
            f"$BYTEORD {order})"
        )
    types = [f"{'u' if kind == 'I' else 'f'}{int(b) // 8}" for kind, b in pairs]
    stored = ["3u1" if each == "u3" else _BYTE_ORDERS[order] + each for each in types]
    event = np.dtype([("", each) for each in stored])
    # Many instruments put the data's end one byte late.
    if (found := (last - start + 1) // event.itemsize) not in (
        rows,
        rows + (event.itemsize == 1),
    ):
        raise text.refusal(f"holds {found:,} events but says that it has {rows:,}")
    if start + rows * event.itemsize > len(content):
        raise ValueError(f"{text.path} is cut short. Copy it again.")
    events, columns = np.frombuffer(content, event, rows, start), []
    for n, name, each in zip(numbers, event.names or (), types, strict=True):
        values = events[name]
        if each == "u3":  # NumPy has no such type.
            weights = [1, 2**8, 2**16][:: 1 if _BYTE_ORDERS[order] == "<" else -1]
            values, each = values @ weights, "u4"
        values = values.astype(each)
        if (
            each[0] == "u"
            and 0 < (span := text.integer(f"p{n}r")) <= np.iinfo(each).max
        ):
            values &= (1 << (span - 1).bit_length()) - 1  # Higher bits may hold flags.
        columns.append(values)
    return columns


def load(path: Path) -> tuple[Keywords, list[np.ndarray], list[str]]:
    """The file's keywords, each channel's stored values, and notes."""
    content = path.read_bytes()
    if not content.startswith(b"FCS"):
        raise ValueError(
            f'{path} is no FCS file, as it doesn\'t start with "FCS". Give it the '
            "ending of its true format."
        )
    if content[26:42].isspace():
        # Offsets past 99,999,999 don't fit the header. FlowIO needs zeros for them.
        content = content[:26] + b"0".rjust(8) * 2 + content[42:]
    head = _parse(path, content)
    text = _keywords(path, content, head)
    version, start = head.header["version"], head.header["data_start"]
    notes = [f"FCS {version}"]
    if version != "2.0" and start not in (0, text.integer("begindata")):
        raise text.refusal("gives two different places for the start of its events")
    if following := text.integer("nextdata", "0"):
        # Beckman Coulter's instruments write the same events as FCS 2.0, then as 3.0.
        other = _parse(path, content, offset=following)
        is_newer = version == "2.0" and other.header["version"] != "2.0"
        if not is_newer or other.event_count != head.event_count:
            raise ValueError(
                f"{path} holds several data sets, such as a plate's wells. Export each "
                "to a file of its own, and pass those."
            )
        notes.append("the first of two copies of the events")
    last = head.header["data_stop"]
    if version != "2.0":
        start, last = text.integer("begindata"), text.integer("enddata")
    return text, _stored(content, text, start, last), notes
