"""Serves the console's files. Only paths listed at start-up answer, so none can lead elsewhere."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from aiohttp import web

from cornhill import console

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-cache",  # checked by its ETag at each load, so an upgrade shows at once
}


def handlers() -> dict[str, Handler]:
    """By the path that each answers."""
    folder = Path(console.__file__).parent
    files = {
        f"/console/{file.relative_to(folder).as_posix()}": file
        for file in folder.rglob("*")
        if file.suffix in _TYPES
    }
    files["/"] = files.pop("/console/index.html")
    # Found, not imported: importing plotly would slow every start.
    if (plotly := find_spec("plotly")) and plotly.origin:
        files["/console/plotly.js"] = Path(plotly.origin).parent / "package_data/plotly.min.js"
    return {path: partial(_send, file) for path, file in files.items()}


async def _send(file: Path, request: web.BaseRequest) -> web.StreamResponse:
    if request.method not in ("GET", "HEAD"):
        return web.Response(status=405, headers={"Allow": "GET, HEAD"})
    content_type = f"{_TYPES[file.suffix]}; charset=utf-8"
    return web.FileResponse(file, headers=_HEADERS | {"Content-Type": content_type})
