"""A WebAssembly module, split into its code and its data.

``require`` and the bundlers need a package that loads with no ``await``. Chromium refuses to compile a module of over
8 MB that way. The code is always far smaller, so the package compiles that alone, and then copies the data in.
"""

from __future__ import annotations

from io import BytesIO

HEADER_BYTES = 8
DATA_SECTION, DATA_COUNT_SECTION = 11, 12
SEGMENT_START = b"\x00\x41"
"""A segment that is copied to a fixed address starts so: the kind 0, and then the instruction ``i32.const``."""


def code_and_data(module: bytes) -> tuple[bytes, list[tuple[int, bytes]]]:
    """The module without its data, and each segment of the data with its address."""
    stream, segments = BytesIO(module), []
    code = stream.read(HEADER_BYTES)
    while (start := stream.tell()) < len(module):
        [section] = stream.read(1)
        content = BytesIO(stream.read(_number(stream)))
        if section == DATA_SECTION:
            segments = [_segment(content) for _ in range(_number(content))]
        elif section != DATA_COUNT_SECTION:
            code += module[start : stream.tell()]
    return code, segments


def _segment(stream: BytesIO) -> tuple[int, bytes]:
    if stream.read(len(SEGMENT_START)) != SEGMENT_START:
        raise RuntimeError("The linker made a segment of data that has no fixed address")
    address = _number(stream)
    stream.read(1)  # the instruction `end`
    return address, stream.read(_number(stream))


def _number(stream: BytesIO) -> int:
    """Read LEB128, which has seven bits in each byte, the lowest first."""
    found = shift = 0
    while True:
        [byte] = stream.read(1)
        found, shift = found | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            return found
