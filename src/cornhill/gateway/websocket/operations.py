"""Order entry over the private WebSocket. Each `id` gets one answer, in the order sent."""

from collections.abc import Callable
from typing import Any, Final, assert_never, final

from msgspec import Raw
from msgspec.structs import asdict

from cornhill.access.callers import Caller
from cornhill.gateway.desk import Desk
from cornhill.gateway.messages import Document, reader
from cornhill.gateway.websocket.operation_types import (
    AmendOperation,
    Answer,
    CancelAllOperation,
    CancelOperation,
    CheckAnswer,
    CheckOperation,
    DeadManAnswer,
    DeadManOperation,
    Identified,
    Operation,
    PlaceOperation,
)
from cornhill.model.refusals import Refusal
from cornhill.model.reports import Problem
from cornhill.model.streams import ErrorMessage

_OPERATION: Any = Operation
_read_operation: Final[Callable[[Document], Operation]] = reader(_OPERATION)
_read_array = reader(list[Raw])
_read_id = reader(Identified)


@final
class Operations:
    def __init__(
        self,
        desk: Desk,
        caller: Callable[[], Caller | None],
        send: Callable[[object], None],
        session: str,
    ) -> None:
        """`caller` gives None once the socket may no longer act. Orders carry `session`."""
        self._desk = desk
        self._caller = caller
        self._send = send
        self._session = session

    async def run(self, message: str | bytes) -> None:
        """Act on one operation or an array of them."""
        documents: list[Any] = [message]
        if message.lstrip()[:1] in ("[", b"["):
            try:
                documents = _read_array(message)
            except Refusal as refused:
                self._send(ErrorMessage(refused.problem))
                return
        caller = self._caller()
        for document in documents:
            if caller is None:
                return
            try:
                operation = _read_operation(document)
            except Refusal as refused:
                self._send(
                    _error(document, self._desk.told(self._desk.unreadable(caller, refused)))
                )
                continue
            try:
                self._send(self._answer(caller, operation))
            except Refusal as refused:
                if isinstance(operation, (AmendOperation, CancelOperation)):
                    refused = await self._desk.explain(caller, operation.order_id, refused)
                    caller = self._caller()  # its key may have been revoked meanwhile
                self._send(Answer(operation.id, error=self._desk.told(refused)))

    def _answer(self, caller: Caller, operation: Operation) -> Answer | CheckAnswer | DeadManAnswer:
        desk = self._desk
        if isinstance(operation, PlaceOperation):
            result = desk.place(caller, operation, self._session)
        elif isinstance(operation, CancelOperation):
            result = desk.cancel(caller, operation.order_id)
        elif isinstance(operation, AmendOperation):
            result = desk.amend(caller, operation.order_id, operation)
        elif isinstance(operation, CancelAllOperation):
            return Answer(operation.id, items=desk.cancel_all(caller, operation.symbol))
        elif isinstance(operation, CheckOperation):
            decision = desk.check(caller, operation)
            return CheckAnswer(id=operation.id, **asdict(decision))
        elif isinstance(operation, DeadManOperation):
            return DeadManAnswer(operation.id, desk.set_dead_man(caller, operation.timeout))
        else:
            assert_never(operation)
        return Answer(operation.id, result.order, result.fills)


def _error(document: Document, problem: Problem) -> Answer | ErrorMessage:
    try:
        return Answer(_read_id(document).id, error=problem)
    except Refusal:
        return ErrorMessage(problem)
