"""Correlation ids: each request or socket has one, which its log lines and refusals carry."""

import itertools
import re
import secrets

from aiohttp import web
from multidict import istr

from cornhill.venue.monitor import trace_id

REQUEST_ID = istr("X-Request-Id")

_ACCEPTABLE = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_own_ids = map(f"{secrets.token_hex(4)}-{{}}".format, itertools.count(1))


def trace(request: web.BaseRequest) -> None:
    """Keep the client's id if it sent a plain one."""
    sent = request.headers.get(REQUEST_ID)
    trace_id.set(sent if sent and _ACCEPTABLE.fullmatch(sent) else next(_own_ids))
