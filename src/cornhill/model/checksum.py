"""The checksum of a public book, which the exchange sends and a client checks."""

from typing import Final
from zlib import crc32

from cornhill.model.reports import PriceLevel

CHECKED_LEVELS: Final = 10


def side_text(levels: list[PriceLevel]) -> str:
    return ",".join([f"{price}:{quantity}" for price, quantity in levels[:CHECKED_LEVELS]])


def checksum(bids_text: str, asks_text: str) -> int:
    """CRC-32 of the top ten levels, as in `100.5:2,100:7|101:3`."""
    return crc32(f"{bids_text}|{asks_text}".encode())
