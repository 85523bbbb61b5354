"""What operators see of FIX: each session with its connection, and the newest messages."""

from itertools import islice

from msgspec import Struct

from cornhill.gateway.fix.acceptor import Acceptor
from cornhill.gateway.fix.message_log import Direction
from cornhill.gateway.rest.routing import Call, Items, Paging, PagingByName, Routes
from cornhill.model.inputs import Text
from cornhill.model.policies import Action
from cornhill.model.times import to_text
from cornhill.wire.fix.members import Member


class FixConnection(Struct):
    """`address` and `logged_on_at` are null while the member is away."""

    key: str
    account: str
    drop_copy: bool
    next_inbound: int
    next_outbound: int
    address: str | None = None
    logged_on_at: str | None = None
    cancel_on_disconnect: bool = False


class FixMessage(Struct):
    """`text` runs from MsgType on, with `|` between fields."""

    id: str
    time: str
    key: str
    direction: Direction
    text: str


class FixMessageQuery(Paging, kw_only=True):
    key: Text | None = None


def fix_routes(acceptor: Acceptor) -> Routes:
    routes = Routes()

    @routes.add("GET", "/v1/admin/fix/connections", Action.PARTICIPANTS_READ)
    def list_fix_connections(call: Call, query: PagingByName) -> Items[FixConnection]:
        """Every FIX session, with its sequence numbers and its connection if it has one."""
        return query.page(acceptor.members.by_key, lambda member: _report(acceptor, member))

    @routes.add("GET", "/v1/admin/fix/messages", Action.AUDIT_READ)
    def list_fix_messages(call: Call, query: FixMessageQuery) -> Items[FixMessage]:
        """The newest 8 MiB of FIX messages since the server started, with passwords masked."""
        logged = acceptor.log.read(query.key, query.after, query.newest_first)
        page = [
            FixMessage(str(m.number), to_text(m.time_ns), m.key, m.direction, m.masked)
            for m in islice(logged, query.limit)
        ]
        return Items(page, page[-1].id if next(logged, None) else None)

    return routes


def _report(acceptor: Acceptor, member: Member) -> FixConnection:
    numbers = member.next_inbound, member.next_outbound
    report = FixConnection(member.key, member.account.id, member.is_drop_copy, *numbers)
    if (visit := acceptor.visits.get(member.key)) is not None:
        report.address, report.logged_on_at = visit.address, to_text(visit.began_ns)
        report.cancel_on_disconnect = visit.cancels_on_disconnect
    return report
