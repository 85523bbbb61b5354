"""FIX as tests write and read it, with `|` for the delimiter. It shares nothing with the codec."""

import re
from datetime import UTC, datetime

SECOND = 1_000_000_000
NOON = int(datetime(2027, 1, 4, 12, tzinfo=UTC).timestamp()) * SECOND


def stamp(time_ns):
    return datetime.fromtimestamp(time_ns // SECOND, UTC).strftime("%Y%m%d-%H:%M:%S")


def frame(fields, version="FIX.4.4"):
    """`35=0|34=2|` with its BeginString, BodyLength and CheckSum."""
    body = fields.replace("|", "\x01").encode(errors="surrogateescape")
    start = b"8=%b\x019=%d\x01%b" % (version.encode(), len(body), body)
    return b"%b10=%03d\x01" % (start, sum(start) % 256)


def unframe(data):
    """Each message as its (tag, value) pairs from MsgType on. Lengths and checksums must hold."""
    frames = re.findall(rb"8=FIX.*?\x0110=\d{3}\x01", data, re.DOTALL)
    assert b"".join(frames) == data
    messages = []
    for found in frames:
        fields = found.decode().split("\x01")[2:-2]
        assert frame("\x01".join([*fields, ""])) == found
        messages.append([(int(tag), value) for tag, value in (f.split("=", 1) for f in fields)])
    return messages


def brief(pairs, without=(49, 52, 56)):
    return "|".join(f"{tag}={value}" for tag, value in pairs if tag not in without)


_ODD_VALUES = [
    "",
    "0",
    "1",
    "2",
    "3",
    "-1",
    "Y",
    "A",
    "4",
    "9" * 18,
    "9" * 40,
    "1e99",
    "é",
    "\udcff",
]


def mutated(rng, texts):
    """The messages' frames, with some fields odd, lost or doubled, and a few bytes damaged."""
    data = bytearray()
    for text in texts:
        fields = text.split("|")[:-1]
        for _ in range(rng.choice([0, 0, 1, 3])):
            at = rng.randrange(len(fields))
            odd = f"{fields[at].partition('=')[0]}={rng.choice(_ODD_VALUES)}"
            fields[at : at + 1] = rng.choice([[odd], [odd], [], [fields[at], rng.choice(fields)]])
        data += frame("|".join([*fields, ""]))
    for _ in range(rng.choice([0, 0, 1, 3])):
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
    return bytes(data)
