"""Opening accounts, creating and revoking their API keys, and signing in and out by link."""

from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.commands import CreateKey, OpenAccount, RevokeKey, SignOut, SpendLink
from cornhill.model.definition import Scope
from cornhill.model.events import Rejected
from cornhill.model.records import (
    MAX_ACCOUNTS,
    MAX_KEYS,
    AccountOwner,
    ApiKey,
    KillSwitch,
    SignIn,
    account_id,
)


def open_account(state: State, command: OpenAccount) -> Rejected | None:
    account = account_id(command.trader, command.label)
    existing = state.accounts.get(account)
    if existing is not None:
        if (existing.trader, existing.label) == (command.trader, command.label):
            return None
        return Rejected(Code.WRONG_USER_ID, f"account {account} is another trader's")
    if len(state.labels.get(command.trader, [])) >= MAX_ACCOUNTS:
        return Rejected(Code.QUOTA_EXCEEDED, f"a trader has at most {MAX_ACCOUNTS} accounts")
    state.put(AccountOwner(account, command.trader, command.label))
    return None


def spend_link(state: State, command: SpendLink) -> Rejected | None:
    if ("sign_in", command.id) in state.records:
        return Rejected(Code.UNAUTHENTICATED, "the link has been used: make a new one")
    state.put(SignIn(command.id), command.actor)
    return None


def sign_out(state: State, command: SignOut) -> Rejected | None:
    if ("sign_in", command.id) not in state.records:
        return Rejected(Code.NOT_FOUND, f"no link {command.id} has opened a session")
    state.put(SignIn(command.id, has_ended=True), command.actor)
    return None


def create_key(state: State, command: CreateKey) -> Rejected | None:
    key = command.key
    account = state.accounts.get(key.account)
    if account is None:
        return Rejected(Code.WRONG_USER_ID, f"account {key.account} is not open")
    # A key is a new connection, which must not be a way around what stopped its creator's.
    creator, participants = key.parent or key.trader, state.participants
    if participants.connection(creator).suspended or (
        KillSwitch("connection", creator) in participants.switches
    ):
        return Rejected(Code.CLIENT_SUSPENDED, f"connection {creator} has been stopped")
    if key.parent is not None and _is_restricted(state, key.parent):
        detail = f"key {key.parent} has limits or grants of its own, so it cannot create another"
        return Rejected(Code.FORBIDDEN, detail)
    if key.id in state.keys:
        return Rejected(Code.WRONG_SETTING, f"there is already a key {key.id}")
    if key.parent is not None and key.parent not in account.keys:
        return Rejected(Code.UNAUTHENTICATED, f"key {key.parent} has been revoked")
    if len(account.keys) >= MAX_KEYS:
        return Rejected(Code.QUOTA_EXCEEDED, f"an account has at most {MAX_KEYS} keys")
    state.put(key, command.actor)
    return None


def _is_restricted(state: State, connection: str) -> bool:
    return connection in state.participants.connections or any(
        (Scope.CONNECTION, connection, currency) in state.credit.caps for currency in state.assets
    )


def revoke_key(state: State, command: RevokeKey) -> Rejected | None:
    key = state.keys.get(command.id)
    if key is None:
        return Rejected(Code.NOT_FOUND, f"there is no key {command.id}")
    _revoke(state, key, command.actor)
    return None


def _revoke(state: State, key: ApiKey, actor: str) -> None:
    """A stolen key must not live on through the keys that it created."""
    keys = state.accounts[key.account].keys
    state.delete(key, actor)
    for child in sorted([other.id for other in keys.values() if other.parent == key.id]):
        _revoke(state, keys[child], actor)
