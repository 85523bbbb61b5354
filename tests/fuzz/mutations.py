"""Seeded damage to valid input, of the kinds that break text and binary parsers."""

import re

ODD_WORDS = [
    *b"0 -0 -1 1e400 1e-400 1e99999999999999999999 NaN sNaN inf true null [] {} .".split(),
    *b"0001-01-01T00:00:00+23:59 9999-12-31T23:59:59-23:59 00000000-00:00:00 24:00".split(),
    *(b"%d" % (2**bits - less) for bits in (31, 62, 63, 64) for less in (0, 1)),
    *(text.encode() for text in ("é", "²", "١", "😀", "\N{LINE SEPARATOR}")),
    *rb"\ud800 \u0000 \n %00 %ff ' \" ../".split(),
    *(b"", b"\0", b"\n", b"\xff", b"9" * 18, b"9" * 30, b"9" * 5000, b"0." + b"0" * 28 + b"1"),
]
ODD_NUMBERS = [
    (value % 256**size).to_bytes(size, order)
    for size in (1, 2, 4, 8)
    for value in (0, 1, -1, -2, 256**size // 2, 256**size // 2 - 1)
    for order in ("big", "little")
]

_WORD = re.compile(rb"[-\w.:]+")


def mutated(random, examples):
    """One of `examples`, harmed a few times over."""
    data = random.choice(examples)
    for _ in range(random.choice([1, 1, 1, 2, 3, 10])):
        start, end, replacement = _change(random, data, random.choice(examples))
        data = data[:start] + replacement + data[end:]
    return data


def _change(random, data, other):
    at = random.randrange(len(data) + 1)
    end = at + random.choice([1, 2, 8, 60])
    number, source = random.choice(ODD_NUMBERS), random.randrange(len(other))
    word = random.choice([found.span() for found in _WORD.finditer(data)] or [(at, at)])
    return random.choice(
        [
            *[(*word, random.choice(ODD_WORDS))] * 4,
            *[(*word, random.choice(_WORD.findall(other) or [b""]))] * 2,
            *[(at, at + len(number), number)] * 3,
            (at, at + 1, random.randbytes(1)),
            (at, end, other[source : source + end - at]),
            (at, at, other[source : source + end - at]),
            (at, at, data[at : min(end, at + 8)] * 2000),
            (at, end, b""),
            (at, len(data), b""),
        ]
    )
