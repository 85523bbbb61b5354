"""Prints a digest of the events of some seeded runs, for comparing one process with another.

Run `python -m tests.core.digest` from the repository's root. It needs Cornhill but not pytest.
"""

from hashlib import sha256

from cornhill.model.codec import encode_entry
from tests.support.random_commands import margined_entries, random_entries


def digest():
    runs = [*[random_entries(seed, 1500) for seed in range(3)], margined_entries(0)]
    stored = [encode_entry(*entry) for run in runs for entry in run]
    return sha256(b"".join(stored)).hexdigest()


if __name__ == "__main__":
    print(digest())
