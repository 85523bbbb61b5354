"""Runs in itch-book's own environment: prints its CPU seconds on a day file, and its answer."""

import datetime
import sys
import time
import zlib

import itch_book
import numpy


def batches(path):
    feed = itch_book.open(path, date=datetime.date(2020, 1, 30), price_type="fixed")
    return feed.batches(tables=("bbo", "trades"))


def main(path):
    checksum = 0
    for batch in batches(path):
        columns = [batch.bbo[name] for name in ("bid_px", "bid_sz", "ask_px", "ask_sz")]
        checksum = zlib.crc32(numpy.column_stack(columns).astype(numpy.int64).tobytes(), checksum)
    began = time.process_time()
    for _ in batches(path):
        pass
    print(time.process_time() - began, checksum)


if __name__ == "__main__":
    main(sys.argv[1])
