"""What sessions keep is bounded, and the journal's records always rebuild it."""

from cornhill.journal.fold import Fold
from cornhill.model.codec import decode_batch, encode_batch
from cornhill.model.fix import FixName, FixSession
from cornhill.venue.recovery import recover
from cornhill.wire.fix.members import KEPT_BYTES, Members
from cornhill.wire.fix.names import MAX_REPLACED


class Journalled:
    def __init__(self):
        self.fold = Fold()
        self.members = Members([], lambda account: [])
        self.member = self.members.join(FixSession("key", "test", "1"))

    def commit(self):
        self.fold.add(decode_batch(encode_batch([], self.members.take_records())))
        return recover(self.fold.records())[1].fix

    def restarted(self):
        return Members(self.commit(), lambda account: [])


def test_a_session_keeps_only_its_newest_messages():
    journal = Journalled()
    for _ in range(12):
        journal.member.send("8", "x" * (KEPT_BYTES // 8), 0)
        journal.commit()
    for member in journal.member, journal.restarted().by_key["key"]:
        assert [member.kept_from(number).number for number in (1, 7, 12)] == [4, 7, 12]
        assert (member.kept_from(13), member.next_outbound) == (None, 13)


def test_a_reset_forgets_the_old_messages_and_a_revocation_everything():
    journal = Journalled()
    for body in "old", "older":
        journal.member.send("8", body, 0)
        journal.commit()
    journal.member.reset()
    journal.member.send("8", "new", 0)
    restarted = journal.restarted().by_key["key"]
    assert (restarted.kept_from(1).body, restarted.kept_from(2)) == ("new", None)
    journal.member.send("8", "unwritten", 0)
    journal.members.remove("key")
    journal.member.send("5", "", 0)
    assert journal.commit() == []


def test_an_order_keeps_its_newest_name_until_it_is_forgotten_and_old_names_are_bounded():
    journal = Journalled()
    members, account = journal.members, journal.member.account
    members.name_order(account, FixName("1", "quiet", "first", 7, ""))
    for number in range(MAX_REPLACED + 5):
        members.name_order(account, FixName("1", str(number), str(number - 1), 8, ""))
    assert len(journal.commit()) == MAX_REPLACED + 2
    journal.members = journal.restarted()
    journal.members.forget_order(8)
    assert [record.name for record in journal.commit()] == ["quiet"]
