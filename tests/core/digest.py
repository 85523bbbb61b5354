"""Prints a digest of the events of some seeded runs, for comparing one process with another.

Run `python -m tests.core.digest` from the repository's root. It needs Cornhill but not pytest.
"""

from hashlib import sha256

from cornhill.model.codec import encode_entry
from tests.support.random_commands import random_entries


def digest():
    stored = [encode_entry(*entry) for seed in range(3) for entry in random_entries(seed, 1500)]
    return sha256(b"".join(stored)).hexdigest()


if __name__ == "__main__":
    print(digest())
