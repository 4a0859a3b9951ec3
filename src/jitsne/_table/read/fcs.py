"""From a cytometer's FCS file to linear, compensated channels."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..column import Column, Role, Table
from ..options import Options
from . import limits
from .channels import bare, is_compensated, is_mass_cytometer, names_and_asides
from .fcs_file import Keywords, load

# The field's usual cofactors for arcsinh(x / cofactor).
_MASS_COFACTOR, _FLOW_COFACTOR, _SPECTRAL_COFACTOR = 5.0, 150.0, 6000.0
_SPECTRAL = re.compile(
    r"aurora|northern ?lights|id7000|s[ap][36]800|facsdiscover|opteon"
)
# An instrument whose range ends below this has a cofactor of a thousandth of it.
_SMALL_RANGE = 20_000
# A cofactor is at least this many deviations of the noise around zero, which would
# otherwise be split in two. So many negative values show that noise. Both are guesses.
_NOISE_WIDTHS, _FEWEST_NEGATIVES = 2, 50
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
    # For arcsinh(linear / cofactor). None if it needs no transform.
    cofactor: float | None


class Events(NamedTuple):
    channels: list[Channel]
    # How the file was read, in a few words each.
    notes: list[str]


class Amplifier(NamedTuple):
    decades: float  # The first number of $PnE, which is 0 if the amplifier is linear.
    lowest: float  # The second, which is the value that a stored 0 stands for.
    span: float  # $PnR
    gain: float  # $PnG


def amplifier_of(text: Keywords, n: int) -> Amplifier:
    decades, lowest = text.numbers(f"p{n}e", 2, "0,0")
    (span,), (gain,) = text.numbers(f"p{n}r", 1), text.numbers(f"p{n}g", 1, "1")
    if decades and (not span or decades > _MOST_DECADES):
        raise text.refusal(f"has an impossible logarithmic scale ($P{n}E, $P{n}R)")
    return Amplifier(decades, lowest or 1.0, span, gain or 1.0)


def unamplified(values: np.ndarray, amplifier: Amplifier) -> np.ndarray:
    """lowest * 10 ** (decades * values / span) if logarithmic, else values / gain."""
    decades, lowest, span, gain = amplifier
    if not decades:
        return values / gain
    # Values past the range were made linear by a program that left $PnE as it was.
    return values if (values > span).any() else lowest * 10 ** (decades * values / span)


def _is_transformed(stored: np.ndarray, amplifier: Amplifier) -> bool:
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


def _places(names: list[str], detectors: list[str], text: Keywords) -> list[int]:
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
    linear: list[np.ndarray], detectors: list[str], text: Keywords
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


def _cofactor(text: Keywords, linear: list[np.ndarray], spans: list[float]) -> float:
    """For a flow cytometer's linear channels."""
    if _SPECTRAL.search(text.get("cyt", "").lower()):
        return _SPECTRAL_COFACTOR
    span = max(spans, default=0)
    is_small = 0 < span < _SMALL_RANGE and all(abs(v).max() <= 2 * span for v in linear)
    usual = span / 1000 if is_small else _FLOW_COFACTOR
    negatives = [values[values < 0] for values in linear]
    noises = [-1.48 * np.median(v) for v in negatives if len(v) >= _FEWEST_NEGATIVES]
    needed = _NOISE_WIDTHS * float(np.median(noises or 0))
    # One digit keeps the files of one experiment from differing by chance.
    return float(f"{needed:.1g}" if needed > 4 * usual else f"{usual:.2g}")


def read_events(path: Path) -> Events:
    """The file's channels, with what a cytometrist's usual map needs to know."""
    text, stored, notes = load(path)
    numbers = range(1, len(stored) + 1)
    detectors = [text.get(f"p{n}n") or f"P{n}" for n in numbers]
    labels = [text.get(f"p{n}s") or text.get(f"p{n}analyte", "") for n in numbers]
    types = [text.get(f"p{n}type", "") for n in numbers]
    amplifiers = [amplifier_of(text, n) for n in numbers]
    is_log = [amplifier.decades > 0 for amplifier in amplifiers]
    is_mass = is_mass_cytometer(text.get("cyt", ""), detectors)
    notes += ["mass cytometry"] if is_mass else []
    names, asides = names_and_asides(detectors, labels, types, is_log, is_mass)

    linear = [values.astype(np.float64) for values in stored]
    mapped = [i for i, aside in enumerate(asides) if not aside]
    if mapped and all(_is_transformed(stored[i], amplifiers[i]) for i in mapped):
        # Compensation comes before a transform, and would be wrong after one.
        cofactors: list[float | None] = [None] * len(stored)
        notes.append(f"taken as transformed already (range < {_LARGEST_TRANSFORMED})")
    else:
        for i, aside in enumerate(asides):
            if aside != "time":  # BD gives it a $PnG, though no amplifier is involved.
                linear[i] = unamplified(linear[i], amplifiers[i])
        # A program may have made such values linear, and left $PnE as it was.
        is_log = [
            a.decades > 0 and bool((v <= a.span).all())
            for v, a in zip(stored, amplifiers, strict=True)
        ]
        notes += _compensate(linear, detectors, text)
        plain = [i for i in mapped if not is_log[i]]
        spans = [amplifiers[i].span for i in plain if stored[i].dtype.kind == "f"]
        usual = (
            _MASS_COFACTOR
            if is_mass
            else _cofactor(text, [linear[i] for i in plain], spans)
        )
        # From an amplifier's lowest value on, this arcsinh is its own logarithm.
        cofactors = [
            a.lowest if log else usual
            for a, log in zip(amplifiers, is_log, strict=True)
        ]
    channels = list(map(Channel, names, detectors, stored, linear, asides, cofactors))
    return Events(channels, notes)


def _column(channel: Channel, is_compensated: bool, options: Options) -> Column:
    is_signal = channel.aside not in ("time", "scatter", "instrument", "label")
    role = Role.ID if channel.aside in ("time", "instrument") else Role.UNKNOWN
    column = Column(
        channel.name,
        pa.array(channel.stored),
        "numbers",
        channel.linear,
        role=Role.MAP if re.fullmatch(r"region\d_*", channel.name) else role,
        cofactor=options.arcsinh or channel.cofactor,
        aside=channel.aside,
    )
    if np.array_equal(channel.linear, channel.stored, equal_nan=True):
        return column
    shown = channel.linear.astype(np.float32)
    scale = "compensated" if is_compensated and is_signal else "on a linear scale"
    return replace(column, shown=pa.array(shown), scale=scale)


def read_fcs(path: Path, options: Options) -> Table:
    limits.refuse_past(limits.MOST_BINARY // 4, path.stat().st_size / 1e6, "MB", path)
    channels, notes = read_events(path)
    is_compensated = notes[-1].startswith("compensated by")
    columns = [_column(channel, is_compensated, options) for channel in channels]
    return Table(columns, notes=notes, events=(path,))
