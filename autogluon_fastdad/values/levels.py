"""Finding a level from a number that has been through float32, or from a digest where its text must not be shown."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

FNV_OFFSET, FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3
GRAPH_SEEDS, GRAPH_SHIFT = (0, 1), 2**30
DIGEST_MARK = "\x01"
DIGEST_SCALE = 2.0**900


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
