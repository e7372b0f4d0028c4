"""Finding a level from its other spellings, or from a digest where its text must not be shown."""

from __future__ import annotations

import re
import struct
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

MISSING_WORDS = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"])
"""Unless one is a level, as the region NA can be."""
MAX_FOLDED_BYTES = 400
SPACES = re.compile("[\t-\r \u00a0\u202f]+")
WHOLE_WITH_A_POINT = re.compile(r"(-?\d+)\.0+", re.ASCII)
OTHER_WORDS = {"1": "true", "true": "1", "0": "false", "false": "0"}
FNV_OFFSET, FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3
GRAPH_SEEDS, GRAPH_SHIFT = (0, 1), 2**30
DIGEST_MARK = "\x01"
DIGEST_SCALE = 2.0**900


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


def roundings(levels: Iterable[float]) -> dict[float, float]:
    """From a number to the level that it is, but for a trip through float32."""
    levels, owners = set(levels), defaultdict(set)
    for level in levels:
        with np.errstate(over="ignore"):
            single = np.float32(level)
        if not float(level).is_integer():
            for other in {float(single), float(str(single))} - levels:
                owners[other].add(level)
    return {number: next(iter(found)) for number, found in owners.items() if len(found) == 1}


def digest(key: Any, *, is_folded: bool = False) -> int:
    """The first 52 bits of FNV-1a: over UTF-8, or the 8 bytes of a number or a time, least significant first."""
    found = FNV_OFFSET
    for byte in _bytes_of(key) + bytes([is_folded, 0, 0]):  # the last bytes carry the content up into the first bits
        found = (found ^ byte) * FNV_PRIME % 2**64
    return found >> 12


def graph_digest(key: Any) -> int:
    """One that ONNX Runtime can compute, for a program that gives the graph a rare level as it is."""
    from sklearn.utils import murmurhash3_32  # only an export needs it, and not a loader

    first, second = (murmurhash3_32(_bytes_of(key), seed, positive=True) for seed in GRAPH_SEEDS)
    return int(first) * GRAPH_SHIFT + int(second)


def _bytes_of(key: Any) -> bytes:
    if isinstance(key, str):
        return key.encode(errors="surrogatepass")
    return struct.pack("<d" if isinstance(key, float) else "<q", key)


def packed_digest(found: int, packed_input: str) -> Any:
    """What stands for a rare level in a packed input. No real value is like it."""
    if packed_input == "strings":
        return f"{DIGEST_MARK}{found}"
    return (found + 1) * DIGEST_SCALE if packed_input == "numbers" else -(2**63) + 2 + found
