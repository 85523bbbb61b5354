"""The Python client for a running exchange: `Client` blocks, and `AsyncClient` is for asyncio."""

from cornhill.client.asynchronous import AsyncClient
from cornhill.client.blocking import Book, Client, Updates
from cornhill.client.books import AsyncBook
from cornhill.client.errors import NotLive, OutcomeUnknown, Unreachable
from cornhill.client.updates import AsyncUpdates
from cornhill.model.codes import Code
from cornhill.model.errors import CornhillError
from cornhill.model.refusals import Refusal

__all__ = [
    "AsyncBook",
    "AsyncClient",
    "AsyncUpdates",
    "Book",
    "Client",
    "Code",
    "CornhillError",
    "NotLive",
    "OutcomeUnknown",
    "Refusal",
    "Unreachable",
    "Updates",
]
