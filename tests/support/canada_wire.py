"""Writes what the Canadian venues send, from their published layouts.

A field is `name offset:size` and a kind: `a` for padded text, and otherwise a little-endian number.
"""

import re
import struct

TSX_LEVEL_1 = {
    "J": (78, "symbol 12:12a group 24:1u lot 37:2u face 40:8p last_sale 48:8p state 74:2a"),
    "s": (77, "symbol 12:12a price 24:8p volume 32:4u last_sale 47:8p time 69:8u"),
    "t": (70, "symbol 12:12a price 24:8p volume 32:4u time 62:8u"),
    "v": (96, "symbol 12:12a comment 24:40a state 64:2a time 66:8u"),
    "w": (56, "symbol 12:12a bid 24:8p bid_size 32:4u ask 36:8p ask_size 44:4u time 48:8u"),
}
_ORDER = "symbol 12:12a broker 24:2u side 26:1a id 27:8u"
_BOOKED = f"{_ORDER} price 35:8p volume 43:4u priority 47:8u"
_TRADED = (
    "symbol 12:12a price 28:8p volume 36:4u buy_broker 40:2u buy_id 42:8u buy_left 50:4u "
    "sell_broker 54:2u sell_id 56:8u sell_left 64:4u"
)
TSX = TSX_LEVEL_1 | {
    "G": (55, _BOOKED),
    "P": (63, f"{_BOOKED} time 55:8u"),
    "R": (63, f"{_BOOKED} time 55:8u"),
    "m": (69, f"{_ORDER} price 35:8p volume 43:4u time 61:8u"),
    "Q": (43, f"{_ORDER} time 35:8u"),
    "S": (91, f"{_TRADED} time 74:8u"),
    "p": (87, f"{_TRADED} time 79:8u"),
    "A": (191, "symbol 12:12a price 24:8p side 32:1a broker 173:2u id 175:8u time 183:8u"),
    "C": (311, "symbol 12:12a opening 24:8p broker 285:2u id 287:8u price 295:8p time 303:8u"),
    "I": (76, "symbol 12:12a comment 24:40a state 64:2a time 66:8u"),
    "E": (22, "state 12:1a group 13:1u time 14:8u"),
}
"""Of the 15 slots in `A` and `C`, these fill the last."""
ALPHA = TSX | {
    "J": (65, "symbol 12:12a group 24:1u lot 39:2u face 42:8p last_sale 50:8p state 62:2a"),
    "s": (69, "symbol 12:12a price 24:8p volume 32:4u last_sale 47:8p time 61:8u"),
    "v": (78, TSX["v"][1]),
    "S": (83, f"{_TRADED} time 75:8u"),
    "p": (86, f"{_TRADED} time 78:8u"),
    "I": (74, TSX["I"][1]),
}

_ABOUT_AN_ORDER = "time 2:8u book 10:1u id 11:8u"
_ABOUT_A_SYMBOL = "time 2:8u book 10:1u symbol 11:14a"
PITCH = {
    "clear": (0x97, 6, ""),
    "directory": (0x60, 170, "time 2:8u symbol 11:14a lot 34:4u close 162:8p"),
    "status": (0x61, 28, f"{_ABOUT_A_SYMBOL} status 25:1a"),
    "add": (0x62, 54, f"{_ABOUT_AN_ORDER} side 19:1a quantity 20:4u symbol 24:14a price 38:8p"),
    "reduce": (0x63, 23, f"{_ABOUT_AN_ORDER} quantity 19:4u"),
    "delete": (0x64, 19, _ABOUT_AN_ORDER),
    "modify": (0x65, 32, f"{_ABOUT_AN_ORDER} quantity 19:4u price 23:8p"),
    "executed": (0x66, 36, f"{_ABOUT_AN_ORDER} quantity 19:4u"),
    "trade": (0x67, 57, f"{_ABOUT_A_SYMBOL} quantity 25:4u price 29:8p"),
    "level": (0x6A, 39, f"{_ABOUT_A_SYMBOL} side 25:1a quantity 26:4u price 30:8p"),
    "end": (0x2D, 6, ""),
    "login": (0x01, 22, "session 2:4a user 6:4a spaces 10:2a password 12:10a"),
    "login_reply": (0x02, 3, "status 2:1a"),
    "gap_request": (0x03, 9, "unit 2:1u sequence 3:4u count 7:2u"),
    "gap_reply": (0x04, 10, "unit 2:1u sequence 3:4u count 7:2u status 9:1a"),
    "snapshot_available": (0x80, 6, "sequence 2:4u"),
    "snapshot_request": (0x81, 6, "sequence 2:4u"),
    "snapshot_reply": (0x82, 11, "sequence 2:4u orders 6:4u status 10:1a"),
    "snapshot_finished": (0x83, 6, "sequence 2:4u"),
}


def _laid_out(size, layout, values):
    data = bytearray(size)
    for name, at, width, kind in re.findall(r"(\w+) (\d+):(\d+)(\w)", layout):
        at, width = int(at), int(width)
        if kind == "a":
            data[at : at + width] = values.pop(name, "").ljust(width).encode()
        else:
            data[at : at + width] = values.pop(name, 0).to_bytes(width, "little")
    assert not values, f"no such field: {values}"
    return data


def quantum(kind, source="Q", **values):
    """A body that is not yet numbered."""
    size, layout = (ALPHA if source == "A" else TSX)[kind]
    data = _laid_out(size, layout, values)
    data[:5] = struct.pack("<HcBc", size, kind.encode(), 220, source.encode())
    return bytes(data)


def resized(body):
    return struct.pack("<H", len(body)) + body[2:]


def xmt_bodies(stream, first, bodies):
    return b"".join(
        body[:5] + struct.pack("<HxI", stream, number) + body[12:]
        for number, body in enumerate(bodies, first)
    )


def xmt_frame(count, content, session=7):
    return b"\x02X1" + struct.pack("<HIcB", 6 + len(content), session, b"0", count) + content


def xmt_packet(first, bodies, stream=1, session=7):
    return xmt_frame(len(bodies), xmt_bodies(stream, first, bodies), session)


def xmt_admin(kind, count, fields, session=7):
    return xmt_frame(count, struct.pack("<HcB", 4 + len(fields), kind, 1) + fields, session)


def xmt_heartbeat(last, stream=1, source=b"Q"):
    return xmt_admin(b"0", 1, struct.pack("<HcHxI", 1000, source, stream, last))


def pitch(kind, **values):
    code, size, layout = PITCH[kind]
    return bytes([size, code]) + bytes(_laid_out(size, layout, values)[2:])


def pitch_packet(first, messages, unit=1):
    content = b"".join(messages)
    return struct.pack("<HBBI", 8 + len(content), len(messages), unit, first) + content


def stamp(business, control="17=000000 50=1 54=000000"):
    """Fields are written apart by spaces."""
    head, body = ("".join(f"\x1e{field}" for field in part.split()) for part in (control, business))
    return f"\x01{head}\x1c{body}\x1d"


def stamp_packet(sequence, payload, kind="", part="0"):
    number = f"{sequence:09}" if sequence else " " * 9
    return f"\x02{22 + len(payload):04}{number}CB10{part}{kind:2}Q {payload}\x03".encode()


def stamp_heartbeat(last):
    epoch = "001790017497.364000"
    mark = f"{last:09}-15:04:57-{epoch}"
    text = f"[HEARTBEAT 2026-09-21 15:04:57-{epoch}][LAST SENT {mark}][LAST HB   {mark}]"
    return stamp_packet(0, text.ljust(185), kind="V")


def capture(datagrams, apart_us=1):
    """A pcap of raw IPv4."""
    parts = [struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65_535, 101)]
    for index, datagram in enumerate(datagrams):
        microseconds, size = 1_790_000_000 * 10**6 + index * apart_us, 28 + len(datagram)
        parts.append(struct.pack("<4I", *divmod(microseconds, 10**6), size, size))
        parts.append(struct.pack(">BxH4xBB2xII", 0x45, size, 1, 17, 0x0A000001, 0xE9000001))
        parts.append(struct.pack(">3H2x", 1, 2, size - 20) + datagram)
    return b"".join(parts)
