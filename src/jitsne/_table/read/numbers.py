"""Reading numbers as people write them: 1,234.5, 1.234,5, 12 % or $30."""

import re
import unicodedata
from typing import NamedTuple

# What people and programs write for a number that is missing, in lower case.
_GAPS = (
    "|-|--|\u2013|\u2014|.|..|...|?|na|n/a|n.a.|<na>|nan|-nan|nat|null|none|nil|missing"
    "|\\n|inf|-inf|+inf|infinity|-infinity|#n/a|#div/0!|#value!|#num!|#ref!|#null!"
)
GAPS = frozenset(_GAPS.split("|"))
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽]|(?:USD|EUR|GBP|CHF) )"
_CELL = re.compile(
    rf"(?P<sign>[+-]?) ?(?P<before>{_CURRENCY}?) ?(?P<late_sign>[+-]?)"
    r"(?P<digits>[0-9.,' ]{0,400}[0-9]\.?)(?P<exponent>(?:[eE][+-]?[0-9]+)?)"
    rf" ?(?P<after>(?:[%+*]|{_CURRENCY}|°?[^\W\d_]{{1,5}}(?:/[^\W\d_]{{1,3}})?|°)?)"
)
# As ledgers write debits: 52.10-, or 52,10- EUR.
_TRAILING_MINUS = re.compile(r"^([^-]*[0-9]) ?-( ?[%$€£]| [A-Z]{3}|)$")
# For each decimal mark: whole digits, which may be in groups, and then the fraction.
# Groups of two are as in India.
_DIGITS = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}(?:[{grouping}' ][0-9]{{3}})+"
        rf"|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})(?:[{mark}]([0-9]*))?"
    )
    for mark, grouping in (".,", ",.")
}


class Number(NamedTuple):
    """A cell's number as Python writes it, for each decimal mark that it allows."""

    plain: dict[str, str]
    unit: str


def read_number(text: str) -> Number | None:
    """The number in a cell, or None if it holds something else."""
    text = unicodedata.normalize("NFKC", text).strip()
    text = text.replace("\u2212", "-").replace("\u2019", "'")
    if text.startswith("(") and text.endswith(")"):  # Accountants write losses so.
        text = "-" + text[1:-1]
    text = _TRAILING_MINUS.sub(r"-\1\2", text)
    if not (cell := _CELL.fullmatch(text)) or (cell["sign"] and cell["late_sign"]):
        return None
    sign = "-" * ("-" in (cell["sign"], cell["late_sign"]))
    plain = {}
    for mark, pattern in _DIGITS.items():
        if digits := pattern.fullmatch(cell["digits"]):
            whole = re.sub("[^0-9]", "", digits[1])
            fraction = "" if digits[2] is None else "." + digits[2]
            plain[mark] = sign + whole + fraction + cell["exponent"]
    return Number(plain, (cell["before"] + cell["after"]).strip()) if plain else None
