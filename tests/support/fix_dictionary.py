"""The stock FIX 4.4 dictionary, read from the samples, as a member's engine would apply it."""

from functools import cache
from typing import NamedTuple
from xml.etree import ElementTree

from tests.support.samples import sample


class Member(NamedTuple):
    is_required: bool
    group: dict | None


class StockDictionary:
    def __init__(self, root):
        self._root = root
        self._tags = {field.get("name"): int(field.get("number")) for field in root.find("fields")}
        self._components = {part.get("name"): part for part in root.find("components")}
        self._messages = {message.get("msgtype"): message for message in root.find("messages")}
        fields = {int(field.get("number")): field for field in root.find("fields")}
        self.types = {tag: field.get("type") for tag, field in fields.items()}
        self.choices = {tag: {v.get("enum") for v in field} for tag, field in fields.items()}

    def members(self, msg_type):
        """By tag, with the header and trailer but without the framing."""
        parts = [self._root.find("header"), self._messages[msg_type], self._root.find("trailer")]
        members = self._members([child for part in parts for child in part], True)
        return {tag: member for tag, member in members.items() if tag not in (8, 9, 10)}

    def check(self, pairs):
        """Fail unless the message, as `unframe` gives it, would be accepted."""
        rest = list(pairs)
        self._take(rest, self.members(pairs[0][1]), is_entry=False)
        assert not rest, f"tag {rest[0][0]} does not belong where it is in {pairs}"

    def _take(self, rest, members, is_entry):
        assert not is_entry or rest[0][0] == next(iter(members)), f"no entry starts at {rest}"
        seen = set()
        while rest and rest[0][0] in members.keys() - seen:
            tag, value = rest.pop(0)
            seen.add(tag)
            given = set(value.split(" ")) if self.types[tag] == "MULTIPLEVALUESTRING" else {value}
            assert value, f"tag {tag} is empty"
            assert given <= (self.choices[tag] or given), f"{tag}={value} is not in FIX 4.4"
            for _ in range(int(value) if members[tag].group else 0):
                self._take(rest, members[tag].group, is_entry=True)
        missing = {tag for tag, member in members.items() if member.is_required} - seen
        assert not missing, f"tags {missing} are missing"

    def _members(self, children, is_required):
        members = {}
        for child in children:
            name, required = child.get("name"), is_required and child.get("required") == "Y"
            if child.tag == "component":
                members |= self._members(self._components[name], required)
            else:
                group = self._members(child, True) if child.tag == "group" else None
                members[self._tags[name]] = Member(required, group)
        return members


@cache
def stock_dictionary():
    return StockDictionary(ElementTree.parse(sample("fix/FIX44.xml")).getroot())
