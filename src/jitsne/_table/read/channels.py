"""Which of a cytometer's channels are mapped, and under which names.

A detector is a channel's short name ($PnN). A label is its long name ($PnS), which
usually names the marker. The patterns here are for names in lower case.
"""

import re
from collections import Counter, defaultdict

# Mass cytometers record many empty channels. With this many markers named, the other
# channels are taken to be empty even if they are the majority. The number is a guess.
_MARKERS_OF_A_PANEL = 10

_MASS_CYTOMETER = re.compile(r"cytof|helios|dvs|fluidigm|standard ?biotools")
_MASS_DETECTOR = re.compile(r"(?<![a-z])[a-z]{1,4}\d{2,3}\)?d[id]$")  # Nd142Di
_ISOTOPE = re.compile(r"^\d{2,3}[a-z]{1,2}(?![a-z])[\W_]*")  # As in 142Nd_CD19.
_COMPENSATED = re.compile(r"^(?:fj)?comp[-_]|^<(?=.*>$)|>$")  # Comp-PE-A, <PE-A>
# A detector's name ends in the measure of its pulse and in its scale: FL1-A, FL1 INT
# LOG, FL1-Log_Height or RED-HLin.
_ENDINGS = re.compile(
    r"(?:[-_ .](?:(?:a|h|w|area|height|width|int|integral|peak|tof)"
    r"(?:lin|log)?|lin|log))+$"
)
# A spectral instrument's own detectors, and its cameras, before the unmixing.
_RAW_SPECTRAL = re.compile(r"(uv|v|b|yg|r|img[a-z])\d+ \(\d+\)-[ahw]")
_SCATTER = re.compile(r"(?<![a-z])([bruvy]?[fs]sc[ahw]?|bsc|fs|ss|scatter)(?![a-z])")
_TIME = re.compile(r"time(stamp|[\W_\d].*)?|hdr-t|t[lm]sw")
# The time to a pulse's peak, and what is measured on an event's image.
_IMAGING = re.compile(
    r".*\)-t|(size|eccentricity|diffusivity|correlation|delta com|center of mass"
    r"|(max|total) intensity|(long axis|short axis|radial) moment) ?\(.*"
)
# These three are for names that `bare` has stripped.
_INSTRUMENT = re.compile(
    r"(event|cell)length|center|offset|(pulse)?width|residual|doublet|hdr(ce|se|v)"
    r"|trigger.*|sort(ed|classifier)?|(bead|(bc)?separation|mahalanobis)dist"
    r"|row|column|plate|well(id)?|tray[xy]|sort.*|saturated.*|drop.*|merged.*|waveform.*"
    r"|(spectral)?eventwidth.*|af\d?[ah]|autofluorescence.*|lightloss.*"
)
_LABEL = re.compile(
    r"(event|cell|file|sample)(s|id|no|num|number|index|count)?|originalid"
    r"|(t?sne|optsne|umap|flowsom|(meta)?cluster|label|population).*|region\d"
)
_MASS_CONTROL = re.compile(
    r"\d*(bckg|background|(eq\d?)?beads?|eq|dna|intercalator|bc\d|barcod(e|ing)"
    r"|cisplatin|viability|(live)?dead|live|environ(ment(al)?)?|contamination|unused|empty"
    r"|blank|none)\d*"
)
# The $PnTYPE of FCS 3.2, for the channels that show no marker.
_BY_TYPE = {
    "forwardscatter": "scatter",
    "sidescatter": "scatter",
    "time": "time",
    "electronicvolume": "instrument",
    "index": "label",
    "classification": "label",
}


def bare(name: str) -> str:
    """The name's letters, in lower case, and digits."""
    return re.sub(r"[\W_]", "", name.lower())


def is_mass_cytometer(cytometer: str, detectors: list[str]) -> bool:
    return bool(_MASS_CYTOMETER.search(cytometer.lower())) or any(
        _MASS_DETECTOR.search(detector.lower()) for detector in detectors
    )


def is_compensated(detector: str) -> bool:
    """Whether the name is one that FlowJo gives to a compensated channel."""
    return bool(_COMPENSATED.match(detector.lower()))


def _raw(detector: str) -> str:
    """The name in lower case, without the mark of compensation."""
    return _COMPENSATED.sub("", detector.lower())


def _marker(label: str, detector: str, is_mass: bool) -> str:
    """The label, or "" if it only repeats the detector's name or isotope."""
    is_repeat = bare(label) in ("", bare(detector), bare(_raw(detector)))
    is_isotope = is_mass and _ISOTOPE.fullmatch(label.lower())
    return "" if is_repeat or is_isotope else label


def _aside_by_name(detector: str, marker: str, is_mass: bool) -> str:
    detector, marker = _raw(detector), marker.lower()
    if _TIME.fullmatch(detector) or _TIME.fullmatch(marker):
        return "time"
    if _SCATTER.search(detector) or _SCATTER.search(marker):
        return "scatter"
    if _INSTRUMENT.fullmatch(bare(detector)) or _IMAGING.fullmatch(detector):
        return "instrument"
    if _LABEL.fullmatch(bare(detector)):
        return "label"
    if is_mass and _MASS_CONTROL.fullmatch(bare(_ISOTOPE.sub("", marker))):
        return "quality control"
    return ""


def _asides_as_twins(detectors: list[str], is_log: list[bool]) -> list[str]:
    """Of the channels that show one dye, set aside all but the best.

    Those are a detector's area, height and width, both raw and compensated.
    """
    asides = ["height or width"] * len(detectors)
    twins = defaultdict(list)
    for i, detector in enumerate(detectors):
        name = _raw(detector)
        ending = found[0] if (found := _ENDINGS.search(name)) else ""
        dye, words = bare(name.removesuffix(ending)), re.findall("[a-z]+", ending)
        measure = next((word for word in words if word not in ("lin", "log")), "a")
        shape = {"i": "a", "p": "h", "t": "w"}.get(measure[0], measure[0])
        merit = (
            is_compensated(detector),
            # Guava's "-HLog" is log10 of its "-HLin", whatever $PnE says.
            not detector.lower().endswith("-hlog"),
            # Analogue instruments measure a dye by its logarithmic height. Their
            # linear area is there to show doublets.
            is_log[i],
            "log" in words,
            shape == "a",
        )
        if shape != "w":
            twins[dye].append((merit, i))
    for group in twins.values():
        best, _ = max(group)
        for merit, i in group:
            if merit == best:
                asides[i] = ""
            elif merit[0] < best[0]:
                asides[i] = "uncompensated"
            elif merit[1:4] < best[1:4] and merit[4] == best[4]:
                asides[i] = "on another scale"
    return asides


def _unique_names(
    detectors: list[str], markers: list[str], asides: list[str]
) -> list[str]:
    """A repeated marker gets its detector added, except on its only mapped channel."""
    plain = [m or d for m, d in zip(markers, detectors, strict=True)]
    mapped = Counter(n for n, aside in zip(plain, asides, strict=True) if not aside)
    names: list[str] = []
    for name, detector, aside in zip(plain, detectors, asides, strict=True):
        is_plain = plain.count(name) == 1 or (not aside and mapped[name] == 1)
        if not is_plain and name != detector:
            name = f"{name} ({detector})"
        while name in names:
            name += f" #{len(names) + 1}"
        names.append(name)
    return names


def names_and_asides(
    detectors: list[str],
    labels: list[str],
    types: list[str],
    is_log: list[bool],
    is_mass: bool,
) -> tuple[list[str], list[str]]:
    """Each channel's unique name, and why it isn't mapped by default ("" if it is).

    `types` are those of $PnTYPE. `is_log` tells which are amplified logarithmically.
    """
    markers = [_marker(*pair, is_mass) for pair in zip(labels, detectors, strict=True)]
    as_twins = _asides_as_twins(detectors, is_log)
    asides = [
        _BY_TYPE.get(bare(kind)) or _aside_by_name(detector, marker, is_mass) or as_twin
        for detector, marker, kind, as_twin in zip(
            detectors, markers, types, as_twins, strict=True
        )
    ]
    is_raw = [
        bare(kind) == "rawfluorescence" or _RAW_SPECTRAL.fullmatch(detector.lower())
        for detector, kind in zip(detectors, types, strict=True)
    ]
    if any(not (aside or raw) for aside, raw in zip(asides, is_raw, strict=True)):
        asides = [
            a or "not unmixed" * bool(raw)
            for a, raw in zip(asides, is_raw, strict=True)
        ]
    # Where the panel is named, a channel without a marker had no stain.
    unnamed = [i for i, aside in enumerate(asides) if not aside and not markers[i]]
    named = asides.count("") - len(unnamed)
    if named > len(unnamed) or (is_mass and named >= _MARKERS_OF_A_PANEL):
        for i in unnamed:
            asides[i] = "no marker"
    return _unique_names(detectors, markers, asides), asides
