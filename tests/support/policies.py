"""Changing a server's policies for the length of one test."""

from urllib.parse import urlencode

from cornhill.access.keyring import Keyring
from cornhill.access.tokens import Issuer
from cornhill.journal.reader import journal_id
from tests.support.rigs import wait_until
from tests.support.server import Client

SETS = "/v1/admin/policy-sets"
RELATIONS = "/v1/admin/relations"
ATTRIBUTES = "/v1/admin/attributes"
FORBID_ALL = "forbid (principal, action, resource);"


def forbid(action, principal="principal", resource="resource"):
    return f'forbid ({principal}, action == Action::"{action}", {resource});'


class Rules:
    """It acts with a recovery token, so no test can lock it out."""

    def __init__(self, server):
        issuer = Issuer(Keyring(server.directory, journal_id(server.directory)))
        self.client = Client(server, issuer.issue_for_recovery("tests"))

    def put(self, text, id="rule", **more):
        return self.client.put(f"{SETS}/{id}", {"text": text, **more}).ok()

    def switch(self, id, verb):
        return self.client.post(f"{SETS}/{id}/{verb}").ok()

    def relate(self, subject, relation, object):
        self.client.put(
            RELATIONS, {"subject": subject, "relation": relation, "object": object}
        ).ok()

    def describe(self, entity, name, value):
        self.client.put(ATTRIBUTES, {"entity": entity, "name": name, "value": value}).ok()

    def decisions(self, principal, count):
        """Waits until at least `count` are recorded."""

        def recorded():
            found = self.client.all("/v1/admin/policy-decisions")
            found = [each for each in found if each["principal"] == principal]
            return sum(each["count"] for each in found) >= count and found

        return wait_until(recorded)

    def reset(self):
        for each in self.client.all(SETS):
            if each["id"] != "built-in":
                self.client.delete(f"{SETS}/{each['id']}").ok()
        self.switch("built-in", "enforce")
        for path in RELATIONS, ATTRIBUTES:
            for each in self.client.all(path):
                each.pop("value", None)
                self.client.delete(f"{path}?{urlencode(each)}").ok()
