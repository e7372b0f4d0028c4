"""The hash tables that ``runtime/lookup.c`` searches."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from autogluon_fastdad.export.c.data import Data

HASH_FACTOR = 0x9E3779B97F4A7C15
BITS_64 = 2**64 - 1
FREE: dict[str, int] = {}


class HashTables:
    def __init__(self) -> None:
        self._entries: list[dict[str, int]] = []
        self._text = bytearray()

    def add(self, table: dict[Any, int]) -> dict[str, int]:
        """The keys are text, floats or 64-bit integers, and no value is 0. Return the C ``hash_table``."""
        bits = max(4 * len(table) - 1, 1).bit_length() if len(table) < 1000 else (2 * len(table)).bit_length()
        entries = [FREE] * 2**bits
        for level, value in table.items():
            text = level.encode(errors="surrogatepass") if isinstance(level, str) else b""
            key = _hash(text) if isinstance(level, str) else _bits(level)
            slot = (key * HASH_FACTOR & BITS_64) >> (64 - bits)
            while entries[slot] is not FREE:
                slot = (slot + 1) % len(entries)
            entries[slot] = {
                "key": key,
                "value": value,
                **({"text_at": len(self._text), "text_size": len(text)} if text else {}),
            }
            self._text += text
        self._entries += entries
        return {"at": len(self._entries) - len(entries), "bits": bits}

    def write(self, data: Data) -> None:
        data.structs("entries", "hash_entry", self._entries)
        # The spare bytes keep a compiler from warning that a long comparison would pass the end.
        data.array("key_text", np.frombuffer(self._text + bytes(8), np.uint8), np.uint8)


def _bits(number: float) -> int:
    return int.from_bytes(struct.pack("<d" if isinstance(number, float) else "<q", number), "little")


def _hash(text: bytes) -> int:
    found, n_whole = len(text), len(text) - len(text) % 8
    for start in range(0, n_whole, 8):
        found = (found ^ int.from_bytes(text[start : start + 8], "little")) * HASH_FACTOR & BITS_64
        found ^= found >> 32
    return (found * HASH_FACTOR & BITS_64) ^ int.from_bytes(text[n_whole:], "little")
