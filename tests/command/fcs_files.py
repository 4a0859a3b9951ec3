"""Small FCS files, written byte by byte so that they owe nothing to the reader."""

from pathlib import Path

import numpy as np


def spillover(names, matrix):
    """The value of a $SPILLOVER keyword."""
    return ",".join(map(str, [len(names), *names, *np.ravel(matrix).tolist()]))


def fcs_bytes(
    values, channels, keywords=None, *, dtype="<f4", version="3.1", late=0, extra=""
):
    """One data set.

    A channel is "detector" or "detector:marker". `keywords` add to the required ones or
    replace them. `dtype` is one for all channels or a list. `late` is added to the
    data's last offset, and `extra` is the supplemental text, with "|" as its delimiter.
    """
    types = [dtype] * len(channels) if isinstance(dtype, str) else dtype
    types = list(map(np.dtype, types))
    data = np.rec.fromarrays(np.asarray(values).T, [("", t) for t in types]).tobytes()
    pairs = {
        "$MODE": "L",
        "$DATATYPE": {"f": "F", "d": "D"}.get(types[0].char, "I"),
        "$BYTEORD": "4,3,2,1" if types[0].byteorder == ">" else "1,2,3,4",
        "$PAR": len(channels),
        "$TOT": len(values),
        "$NEXTDATA": 0,
    }
    for n, (channel, kind) in enumerate(zip(channels, types, strict=True), 1):
        detector, has_marker, marker = channel.partition(":")
        pairs |= {f"$P{n}S": marker} if has_marker else {}
        pairs |= {f"$P{n}N": detector, f"$P{n}B": 8 * kind.itemsize, f"$P{n}E": "0,0"}
        pairs[f"$P{n}R"] = 262144 if kind.kind == "f" else 256**kind.itemsize

    def text(first, last):
        offsets = {} if version == "2.0" else {"$BEGINDATA": first, "$ENDDATA": last}
        if extra:
            offsets |= {"$BEGINSTEXT": last + 1, "$ENDSTEXT": last + len(extra)}
        # With a fixed width, the text's length doesn't depend on the offsets.
        offsets = {key: f"{offset:08}" for key, offset in offsets.items()}
        every = offsets | pairs | (keywords or {})
        return ("|" + "".join(f"{k}|{v}|" for k, v in every.items())).encode()

    first = 58 + len(text(0, 0))
    last = first + len(data) - 1 + late
    offsets = "".join(f"{n:8}" for n in (58, first - 1, first, last, 0, 0))
    header = f"FCS{version}    {offsets}".encode()
    return header + text(first, last) + data + extra.encode()


def write_fcs(path, values, channels, keywords=None, **layout):
    """Write `fcs_bytes` to `path`, and return the path."""
    path = Path(path)
    path.write_bytes(fcs_bytes(values, channels, keywords, **layout))
    return path
