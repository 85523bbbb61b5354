"""Runs one parser under atheris, which keeps the inputs that reach new code.

    PYTHONPATH=src python -m tests.fuzz.guided venue_file -max_total_time=60

Atheris is no dependency of the project, and sees only interpreted code. Options are libFuzzer's.
"""

import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

from tests.fuzz.mutations import mutated

with atheris.instrument_imports(include=["cornhill"]):
    from tests.fuzz.parsers import PARSERS, check


def main(name, *options):
    parser = PARSERS[name]

    def mutate(data, most_bytes, seed):
        if seed % 2 or not data:
            return atheris.Mutate(data, most_bytes)
        return mutated(random.Random(seed), [data])[:most_bytes]

    with TemporaryDirectory() as corpus:
        with atheris.instrument_imports(include=["cornhill"]):  # adapters load when first used
            for number, example in enumerate(parser.examples):
                parser.read(example)
                Path(corpus, str(number)).write_bytes(example)
        arguments = [name, corpus, "-timeout=30", "-rss_limit_mb=1024", *options]
        atheris.Setup(arguments, lambda data: check(parser, data), custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
