"""Users' text in a picture: as it is written, and in a font that has its letters."""

from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams


def _has(path: str, letter: str) -> bool:
    return bool(font_manager.get_font(path).get_char_index(ord(letter)))


@cache
def _installed() -> list[Any]:
    """The plainest faces first. matplotlib's own list may lack newer fonts."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {
        f.fname for f in manager.ttflist
    }:
        try:
            manager.addfont(path)
        except (OSError, RuntimeError, ValueError):  # Such as a font of bitmaps.
            continue
    # The font of last resort has a box for every letter.
    fonts = (
        f
        for f in manager.ttflist
        if "lastresort" not in f.name.lower().replace(" ", "")
    )
    return sorted(
        fonts,
        key=lambda f: (
            f.style != "normal",
            f.weight != 400,
            "Sans" not in f.name,
            f.name,
        ),
    )


@cache
def _family_with(letter: str) -> str | None:
    return next((f.name for f in _installed() if _has(f.fname, letter)), None)


def literal(text: str) -> dict[str, Any]:
    """The options that draw this text, even if it has "$", TeX or Thai."""
    options: dict[str, Any] = {"parse_math": False, "usetex": False}
    usual = font_manager.findfont(font_manager.FontProperties())
    lacking = [c for c in dict.fromkeys(text) if c.isprintable() and not _has(usual, c)]
    if families := dict.fromkeys(filter(None, map(_family_with, lacking))):
        options["fontfamily"] = [*rcParams["font.family"], *families]
    return options
