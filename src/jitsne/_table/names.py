"""Names of columns and files: in messages, and as a flag gives them."""

import difflib
import unicodedata
from collections.abc import Container, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

# The most names that a message lists.
_MOST_NAMED = 12


def folded(text: str) -> str:
    """A name or a category, without its letter case and its stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def listing(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:40]}…{text[-20:]}")


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def file_names(paths: Sequence[Path]) -> list[str]:
    """The files' names, with no more of their folders than tells them apart."""
    parts = [path.absolute().parts for path in paths]
    for depth in range(1, max(map(len, parts)) + 1):
        if len(set(names := ["/".join(each[-depth:]) for each in parts])) == len(paths):
            return names
    raise ValueError("A file is named twice. Pass each one once.")


def matches(wanted: str, names: Sequence[str]) -> list[int]:
    """The places of a name, of a pattern such as CD*, or of several joined by commas.

    Letter case and stray spaces count only to break a tie.
    """
    if found := [i for i, name in enumerate(names) if name == wanted]:
        return found
    keys, key = list(map(folded, names)), folded(wanted)
    if found := [i for i, name in enumerate(keys) if name == key]:
        return found
    if "," in wanted:
        parts = [matches(part, names) for part in wanted.split(",") if part]
        return [i for part in parts for i in part] if all(parts) else []
    return [i for i, name in enumerate(keys) if fnmatchcase(name, key)]


def places(wanted: Sequence[str] | None, names: Sequence[str]) -> list[int]:
    """The places of all that a flag names, in the flag's order."""
    exact: dict[str, list[int]] = {}
    for i, name in enumerate(names):
        exact.setdefault(name, []).append(i)
    found = []
    for name in wanted or ():
        if not (some := exact.get(name) or matches(name, names)):
            raise ValueError(not_found(name, names))
        found += some
    return list(dict.fromkeys(found))


def not_found(wanted: str, names: Sequence[str]) -> str:
    wanted = next((p for p in wanted.split(",") if p and not matches(p, names)), wanted)
    titles = {folded(name): name for name in names}
    near = difflib.get_close_matches(folded(wanted), titles, cutoff=0.5)
    listed = listing([quoted(titles[key]) for key in near or titles])
    hint = "The nearest names are" if near else "The columns are"
    remedy = " If those aren't its names, pass --separator or --skip-rows."
    return f"There is no column {quoted(wanted)}. {hint} {listed}.{remedy * (not near)}"
