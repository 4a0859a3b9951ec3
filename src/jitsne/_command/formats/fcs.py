"""From a cytometer's FCS file to linear, compensated channels. FlowIO parses it."""

import io
import math
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .channels import bare, is_compensated, is_mass_cytometer, names_and_asides

MASS_COFACTOR, FLOW_COFACTOR = 5.0, 150.0
# A transformed value stays below this: 22 bits reach arcsinh(2**22 / 5) = 14.3.
_LARGEST_TRANSFORMED = 20
# Amplifiers have about 4 decades. More than this would overflow a float32.
_MOST_DECADES = 38


class Channel(NamedTuple):
    # The marker ($PnS) where there is one, and else the detector. Unique in its file.
    name: str
    detector: str  # $PnN
    # The file's own values.
    stored: np.ndarray
    # The values without their amplification, and compensated where they needed it.
    linear: np.ndarray
    # Why the channel isn't mapped by default, or "" if it is.
    aside: str


class Events(NamedTuple):
    channels: list[Channel]
    # For arcsinh(linear / cofactor). None if the values are transformed already.
    cofactor: float | None
    # How the file was read, in a few words each.
    notes: list[str]


class _Keywords(dict[str, str]):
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


class _Amplifier(NamedTuple):
    decades: float  # The first number of $PnE, which is 0 if the amplifier is linear.
    lowest: float  # The second, which is the value that a stored 0 stands for.
    span: float  # $PnR
    gain: float  # $PnG


def _parse(path: Path, content: bytes, *, only_text: bool, offset: int = 0) -> Any:
    """FlowIO's reading of the data set that starts at byte `offset`."""
    from flowio import FlowData

    try:
        # Many instruments put the data's end one byte late. `_stored` checks that, and
        # everything else that FlowIO only warns of.
        with warnings.catch_warnings(action="ignore"):
            return FlowData(
                io.BytesIO(content),
                ignore_offset_error=True,
                ignore_offset_discrepancy=True,
                only_text=only_text,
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


def _keywords(path: Path, content: bytes, head: Any) -> _Keywords:
    # An empty value looks like an escaped delimiter, so FlowIO joins its keyword to the
    # next one.
    delimiter = chr(content[head.header["text_start"]])
    pairs = {key.split(delimiter)[-1]: v.strip() for key, v in head.text.items()}
    text = _Keywords(path, pairs)
    # FlowIO skips the supplemental keywords, where the standard allows the matrix too.
    if first := text.integer("beginstext", "0"):
        more = content[first : text.integer("endstext") + 1]
        if matrix := re.search(rb"(?is)(.)\$spillover\1(.*?)\1", more):
            text.setdefault("spillover", matrix[2].decode(errors="replace"))
    return text


def _stored(content: bytes, text: _Keywords) -> list[np.ndarray]:
    """Each channel's values, in the type that the file has them in."""
    rows, kind = text.integer("tot"), text["datatype"].upper()
    numbers = range(1, text.integer("par") + 1)
    if text["mode"].upper() != "L" or not rows or not numbers:
        raise text.refusal("has no list of events")
    bits = [text[f"p{n}b"] for n in numbers]
    if (
        kind not in ("I", "F", "D")
        or (kind == "I" and not {*bits} <= {"8", "16", "32"})
        or any(text.get(f"p{n}datatype", kind).upper() != kind for n in numbers)
        or text["byteord"] not in ("1,2", "2,1", "1,2,3,4", "4,3,2,1")
    ):
        raise text.refusal(
            f"stores numbers in a way that FlowIO can't read ($DATATYPE {kind}, "
            f"$PnB {'/'.join(sorted({*bits}))}, $BYTEORD {text['byteord']})"
        )
    data = _parse(text.path, content, only_text=False)
    if data.text.get("byteord") != text["byteord"]:
        # FlowIO takes a padded $BYTEORD for this computer's byte order.
        raise text.refusal("has spaces in its $BYTEORD")
    values = np.asarray(data.events)
    if (found := len(values) // len(bits)) != rows:
        raise text.refusal(f"holds {found:,} events but says that it has {rows:,}")
    columns = values[: rows * len(bits)].reshape(rows, -1).T
    types = [f"uint{b}" if kind == "I" else values.dtype for b in bits]
    return [c.astype(t, copy=False) for c, t in zip(columns, types, strict=True)]


def _load(path: Path) -> tuple[_Keywords, list[np.ndarray], list[str]]:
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
    head = _parse(path, content, only_text=True)
    text = _keywords(path, content, head)
    version, start = head.header["version"], head.header["data_start"]
    notes = [f"FCS {version}"]
    if version != "2.0" and start not in (0, text.integer("begindata")):
        raise text.refusal("gives two different places for the start of its events")
    if following := text.integer("nextdata", "0"):
        # Beckman Coulter's instruments write the same events as FCS 2.0, then as 3.0.
        other = _parse(path, content, only_text=True, offset=following)
        is_newer = version == "2.0" and other.header["version"] != "2.0"
        if not is_newer or other.event_count != head.event_count:
            raise ValueError(
                f"{path} holds several data sets, such as a plate's wells. Export each "
                "to a file of its own, and pass those."
            )
        notes.append("the first of two copies of the events")
    return text, _stored(content, text), notes


def _amplifier(text: _Keywords, n: int) -> _Amplifier:
    decades, lowest = text.numbers(f"p{n}e", 2, "0,0")
    (span,), (gain,) = text.numbers(f"p{n}r", 1), text.numbers(f"p{n}g", 1, "1")
    if decades and (not span or decades > _MOST_DECADES):
        raise text.refusal(f"has an impossible logarithmic scale ($P{n}E, $P{n}R)")
    return _Amplifier(decades, lowest or 1.0, span, gain or 1.0)


def _unamplified(values: np.ndarray, amplifier: _Amplifier) -> np.ndarray:
    """lowest * 10 ** (decades * values / span) if logarithmic, else values / gain."""
    decades, lowest, span, gain = amplifier
    if not decades:
        return values / gain
    # Values past the range were made linear by a program that left $PnE as it was.
    return values if (values > span).any() else lowest * 10 ** (decades * values / span)


def _is_transformed(stored: np.ndarray, amplifier: _Amplifier) -> bool:
    """Whether both the values and their declared range are too small to be raw.

    Small values alone show nothing. A MACSQuant's range is 1000, and its unstained
    events are around 1.
    """
    return (
        stored.dtype.kind == "f"
        and not amplifier.decades
        and 0 < amplifier.span < _LARGEST_TRANSFORMED
        and bool((abs(stored) < _LARGEST_TRANSFORMED).all())
    )


def _places(names: list[str], detectors: list[str], text: _Keywords) -> list[int]:
    """The index of each channel that the spillover matrix names.

    A Navios gives the channels' numbers, and exporters change the names' punctuation.
    """
    numbers = [str(i + 1) for i in range(len(detectors))]
    places: list[int] = []
    for name in names:
        found = [i for i, d in enumerate(detectors) if d == name] or [
            i for i, d in enumerate(detectors) if bare(name) in (bare(d), numbers[i])
        ]
        if len(found) != 1 or found[0] in places:
            raise text.refusal(
                f"has a spillover matrix that names {name!r}, which fits no channel or "
                "several"
            )
        places += found
    return places


def _compensate(
    linear: list[np.ndarray], detectors: list[str], text: _Keywords
) -> list[str]:
    """Replace channels in `linear` by observed @ inverse(spillover), and return notes.

    Row i of the matrix is how much of dye i each detector sees. BD's APPLY COMPENSATION
    is no reason to skip this: the stored values are uncompensated when it is TRUE too.
    """
    if any(map(is_compensated, detectors)):
        return ["compensated already"]
    label = "$SPILLOVER" if text.get("spillover") else "SPILL"
    if not (value := text.get("spillover") or text.get("spill")):
        # $COMP and $DFCiTOj record what the instrument has subtracted already.
        is_done = "comp" in text or "dfc1to2" in text
        return ["compensation left as the instrument did it"] if is_done else []
    count, *cells = (cell.strip() for cell in value.rstrip(",").split(","))
    try:
        size = int(count)
        if len(cells) == size:  # A MACSQuant writes the names alone.
            return [f"not compensated, as {label} has no values"]
        matrix = np.array(cells[size:], float).reshape(size, size)
    except ValueError as error:
        raise text.refusal(f"has a {label} that is no square of numbers") from error
    if (np.diag(matrix) == 100).all():  # It is in percent.
        matrix /= 100
    if np.array_equal(matrix, np.eye(size)):
        return [f"nothing to compensate in {label}"]
    if not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix) < size:
        raise text.refusal(f"has a {label} matrix that has no inverse")
    places = _places(cells[:size], detectors, text)
    dyes = np.linalg.inv(matrix).T @ np.array([linear[i] for i in places])
    for i, values in zip(places, dyes, strict=True):
        linear[i] = values
    return [f"compensated by {label}"]


def read_events(path: Path) -> Events:
    """The file's channels, with what a cytometrist's usual map needs to know."""
    text, stored, notes = _load(path)
    numbers = range(1, len(stored) + 1)
    detectors = [text.get(f"p{n}n") or f"P{n}" for n in numbers]
    labels = [text.get(f"p{n}s", "") for n in numbers]
    amplifiers = [_amplifier(text, n) for n in numbers]
    is_log = [amplifier.decades > 0 for amplifier in amplifiers]
    is_mass = is_mass_cytometer(text.get("cyt", ""), detectors)
    notes += ["mass cytometry"] if is_mass else []
    names, asides = names_and_asides(detectors, labels, is_log, is_mass)

    linear = [values.astype(np.float64) for values in stored]
    mapped = [i for i, aside in enumerate(asides) if not aside]
    if mapped and all(_is_transformed(stored[i], amplifiers[i]) for i in mapped):
        # Compensation comes before a transform, and would be wrong after one.
        cofactor = None
        notes.append(f"taken as transformed already (range < {_LARGEST_TRANSFORMED})")
    else:
        cofactor = MASS_COFACTOR if is_mass else FLOW_COFACTOR
        for i, aside in enumerate(asides):
            if aside != "time":  # BD gives it a $PnG, though no amplifier is involved.
                linear[i] = _unamplified(linear[i], amplifiers[i])
        notes += _compensate(linear, detectors, text)
    channels = list(map(Channel, names, detectors, stored, linear, asides))
    return Events(channels, cofactor, notes)
