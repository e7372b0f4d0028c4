"""Finding a level from its other spellings. An export's reader and the file reader share this."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

MISSING_WORDS = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"])
"""Unless one is a level, as the region NA can be."""
MAX_FOLDED_BYTES = 400
SPACES = re.compile("[\t-\r \u00a0\u202f]+")
WHOLE_WITH_A_POINT = re.compile(r"(-?\d+)\.0+", re.ASCII)
OTHER_WORDS = {"1": "true", "true": "1", "0": "false", "false": "0"}


def folded(text: str) -> str | None:
    """With single spaces, none at its ends, and ASCII's letters in lower case. ``None`` if it is then too long."""
    short = SPACES.sub(" ", text).strip(" ").encode(errors="surrogatepass").lower()
    return short.decode(errors="surrogatepass") if len(short) <= MAX_FOLDED_BYTES else None


def folded_level(text: str) -> str | None:
    found = folded(text)
    return found and (whole[1] if (whole := WHOLE_WITH_A_POINT.fullmatch(found)) else found)


def spellings(levels: Iterable[str]) -> dict[str, str]:
    """From folded text to the one level that it can mean. Each level's cases and accents are folded in advance."""
    owners = defaultdict(set)
    for level in levels:
        variants = (
            {level} if level.isascii() else {level, level.lower(), level.upper(), level.title(), level.capitalize()}
        )
        variants |= {unicodedata.normalize(form, one) for one in variants for form in ("NFC", "NFD")}
        if re.fullmatch(r"-?\d+\.\d*[1-9]", level, re.ASCII) and len(level) - level.index(".") == 2:
            variants.add(f"{level}0")  # as cents are written
        for spelling in filter(None, map(folded_level, variants)):
            owners[spelling].add(level)
    for word, other in OTHER_WORDS.items():
        if word in owners:
            owners.setdefault(other, owners[word])
    return {spelling: next(iter(found)) for spelling, found in owners.items() if len(found) == 1}
