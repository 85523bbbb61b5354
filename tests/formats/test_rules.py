"""A command gives the same events for as long as `RULES` stays, since `verify` runs it again."""

from typing import get_args

import pytest

from cornhill.model.commands import Command
from cornhill.model.entries import RULES, Event
from cornhill.model.records import Counters, FeedPosition
from tests.formats.sets import CHECKSUMS, CURRENT, FREEZE, SETS, checksum, replayed


@pytest.mark.parametrize("frozen", SETS, ids=lambda path: path.name)
def test_events_do_not_change_without_a_new_rules_number(frozen):
    assert (frozen / CHECKSUMS).exists(), f"{frozen.name} has no {CHECKSUMS}: run {FREEZE}"
    expected = (frozen / CHECKSUMS).read_text().split()
    for line, (entry, before) in enumerate(zip(replayed(frozen), expected, strict=True), 1):
        assert checksum(entry) == before, (
            f"Command {line} of {frozen.name}/commands.xz is the first to give other events than "
            f"it did under rules {RULES}. If that is meant, raise RULES in model/entries.py and "
            f"run {FREEZE}\nThe command: {entry.command}\nIts events now: {entry.events}"
        )


def test_the_newest_corpus_has_every_kind_of_command_and_event():
    kinds = {type(each) for entry in replayed(CURRENT) for each in (entry.command, *entry.events)}
    assert kinds == {*get_args(Command), *get_args(Event)} - {Counters, FeedPosition}
