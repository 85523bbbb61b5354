"""The fields of TMX's and Cboe's fixed layouts. One that lies past the end raises `ValueError`."""

from librt.strings import read_u16_le, read_u32_le, read_u64_le


def u8(data: bytes, at: int) -> int:
    return _holding(data, at + 1)[at]


def u16(data: bytes, at: int) -> int:
    return read_u16_le(_holding(data, at + 2), at)


def u32(data: bytes, at: int) -> int:
    return read_u32_le(_holding(data, at + 4), at)


def u64(data: bytes, at: int) -> int:
    return read_u64_le(_holding(data, at + 8), at)


def text(data: bytes, at: int, size: int) -> str:
    """Without the spaces that pad it."""
    return _holding(data, at + size)[at : at + size].decode("latin-1").rstrip(" ")


def _holding(data: bytes, size: int) -> bytes:
    if len(data) < size:
        raise ValueError("a message is too short for its type")
    return data
