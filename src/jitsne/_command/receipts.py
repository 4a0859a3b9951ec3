"""Telling the files that the command wrote from the user's own.

A CSV has no room for a mark, and a user may have edited it since. So the page, the
picture and the .npy file end in a receipt, which their readers ignore. It has the size
and checksum of each file of that map.
"""

import re
import zlib
from pathlib import Path

_CARRIERS = (".html", ".png", ".npy")
_RECEIPT = re.compile(rb"\n<!-- jitsne wrote((?: \.\w+:[0-9a-f-]+)+) -->\n\Z")
_LONGEST_RECEIPT = 200_000  # Enough for thousands of FCS files.


def _receipt(path: Path) -> re.Match[bytes] | None:
    if path.suffix not in _CARRIERS or not path.is_file():
        return None
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _LONGEST_RECEIPT, 0))
        return _RECEIPT.search(file.read())


def is_signed(path: Path) -> bool:
    return _receipt(path) is not None


def _entry(path: Path) -> bytes:
    """The ending, size and checksum of a file, without its receipt."""
    receipt = _receipt(path)
    size = left = path.stat().st_size - (len(receipt[0]) if receipt else 0)
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(min(left, 2**24)):
            checksum, left = zlib.crc32(block, checksum), left - len(block)
    return f"{path.suffix}:{size:x}-{checksum:x}".encode()


def _entries_of(stem: str) -> list[bytes]:
    receipts = (_receipt(Path(stem + suffix)) for suffix in _CARRIERS)
    return [entry for receipt in receipts if receipt for entry in receipt[1].split()]


def is_someone_elses(path: Path, stem: str) -> bool:
    """Whether a file is there that is not as the command wrote it for this map."""
    if not path.exists():
        return path.is_symlink()
    entries = _entries_of(stem)
    return not entries or _entry(path) not in entries


def sign(drafts: list[Path], stem: str) -> None:
    """Add receipts, which also vouch for the map's earlier files of other kinds."""
    endings = tuple(f"{draft.suffix}:".encode() for draft in drafts)
    kept = dict.fromkeys(e for e in _entries_of(stem) if not e.startswith(endings))
    entries = b" ".join([*kept, *map(_entry, drafts)])
    for draft in drafts:
        if draft.suffix in _CARRIERS:
            with draft.open("ab") as file:
                file.write(b"\n<!-- jitsne wrote %b -->\n" % entries)
