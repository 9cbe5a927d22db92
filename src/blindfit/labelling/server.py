"""The page's server: four routes behind one guard. The slow work stays in the caller's thread."""

import io
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from threading import Thread
from typing import Any

import jinja2
import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blindfit.errors import InputError
from blindfit.labelling.actions import AnyAction
from blindfit.labelling.source import Source
from blindfit.labelling.view import PageView
from blindfit.tables.encoders.pictures import open_picture

_SCRIPTS = (
    "elements",
    "charts",
    "server",
    "row",
    "answering",
    "tags",
    "figures",
    "conflicts",
    "progress",
    "dialogs",
    "grid",
    "classes",
    "start",
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_POLICY = (
    "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'"
)
_MOST_BYTES = 2**23
_PICTURE_SIDE, _THUMBNAIL_SIDE = 1400, 320


class Guard:
    """Lets through only what has the token, and comes from the page's own address."""

    def __init__(self, app: ASGIApp, port: int, token: str, may_be_framed: bool) -> None:
        self.app, self.token = app, token.encode()
        # A notebook may have any origin. To frame the page it needs the token all the same.
        self.headers = _HEADERS | ({} if may_be_framed else {"X-Frame-Options": "DENY"})
        self.hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in self.headers.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        request = Request(scope)
        host, token = request.headers.get("host"), request.query_params.get("token", "")
        is_own = host in self.hosts and request.headers.get("origin") in (None, f"http://{host}")
        is_allowed = is_own and secrets.compare_digest(token.encode(), self.token)
        refusal = PlainTextResponse("Open the whole address that `blindfit label` printed.", 403)
        await (self.app if is_allowed else refusal)(scope, receive, send_with_headers)


class Site:
    """Until it has a `view`, and after a failure, it answers every action with `waiting`."""

    def __init__(
        self, name: str, target: str, labels_path: Path | None, port: int, may_be_framed: bool
    ) -> None:
        self.view: PageView | None = None
        self.waiting: dict[str, Any] = {"phase": "loading", "stage": f"Reading {name}"}
        self._names = {"name": name, "target": target, "labels": labels_path}
        token = secrets.token_urlsafe(24)
        self.address = f"http://127.0.0.1:{port}/?token={token}"
        routes = [
            Route("/", self._page),
            Route("/act", self._act, methods=["POST"]),
            Route("/picture/{row:int}/{column:int}", self._picture),
            Route("/result/{kind}", self._result),
        ]
        self.app = Starlette(
            routes=routes, middleware=[Middleware(Guard, port, token, may_be_framed)]
        )

    def _page(self, _: Request) -> Response:
        def read(name: str) -> str:
            return (files("blindfit.labelling") / "page" / name).read_text("utf-8")

        nonce, script = secrets.token_hex(16), "\n".join(read(f"{name}.js") for name in _SCRIPTS)
        template = jinja2.Template(read("page.html"), autoescape=True)
        page = template.render(nonce=nonce, style=read("style.css"), script=script, **self._names)
        policy = {"Content-Security-Policy": _POLICY.format(nonce)}
        return HTMLResponse(page.encode(errors="replace"), headers=policy)

    async def _act(self, request: Request) -> Response:
        body = bytearray()
        async for part in request.stream():
            body += part
            if len(body) > _MOST_BYTES:
                return _json({"problem": "The request is too long."}, 413)
        try:
            action = msgspec.json.decode(body, type=AnyAction)
        except (msgspec.DecodeError, UnicodeError) as error:
            return _json({"problem": f"The request is not understood: {error}."}, 400)
        if self.view is None or self.waiting["phase"] == "failed":
            return _json({"status": self.waiting})
        return _json(await run_in_threadpool(self.view.answer, action))

    def _picture(self, request: Request) -> Response:
        """A request names a cell, never a file. What is sent is drawn anew, so it is a picture."""
        row, column = request.path_params["row"], request.path_params["column"]
        source = self.view and self.view.source
        paths = source.pictures(row) if source and row < source.cells.height else []
        side = _THUMBNAIL_SIDE if "small" in request.query_params else _PICTURE_SIDE
        try:
            if column >= len(paths) or (path := paths[column]) is None:
                raise ValueError
            picture = open_picture(path, side // 2)
        except ValueError:
            return PlainTextResponse("There is no such picture.", 404)
        picture.thumbnail((side, side))
        picture.save(content := io.BytesIO(), "JPEG", quality=92, subsampling=0)
        return Response(content.getvalue(), media_type="image/jpeg")

    def _result(self, request: Request) -> Response:
        """One of the three files that a full fit wrote."""
        kind, fit = request.path_params["kind"], self.view and self.view.full_fit
        if not (fit and fit.has_files and kind in fit.paths and fit.paths[kind].is_file()):
            return PlainTextResponse("There is no such result.", 404)
        if kind == "report":  # It brings its own policy.
            headers = {"Content-Security-Policy": "sandbox allow-scripts"}
            return FileResponse(fit.paths[kind], headers=headers)
        return FileResponse(fit.paths[kind], filename=fit.paths[kind].name)


def _json(content: dict[str, Any], status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


@contextmanager
def serving(
    source: Source, labels_path: Path | None, port: int, may_be_framed: bool = False
) -> Iterator[Site]:
    """Listen on this machine only. Port 0 is any that is free. A temporary file has no path."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        raise InputError(
            f"Port {port} is taken or not allowed. Change --port, or omit it."
        ) from None
    # Otherwise a reply's body waits some 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = Path(source.table.name).resolve().name
    site = Site(name, source.target, labels_path, listener.getsockname()[1], may_be_framed)
    quiet: dict[str, Any] = {"log_config": None, "log_level": "error", "server_header": False}
    config = uvicorn.Config(
        site.app,
        ws="none",
        lifespan="off",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
        **quiet,
    )
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield site
    finally:
        server.should_exit = True
        thread.join()
        if site.view:
            site.view.full_fit.stop()


@contextmanager
def private_link(address: str) -> Iterator[Path]:
    """A file that leads to the page, since other users can read a browser's arguments."""
    # A browser that was installed as a snap sees only the home folder, and no hidden file in it.
    home = Path("~").expanduser()
    place = home if (home / "snap").is_dir() else None
    with tempfile.TemporaryDirectory(prefix="blindfit-page-", dir=place) as folder:
        link = Path(folder, "open.html")
        link.touch(0o600)
        link.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">'
            f'<title>blindfit</title><a href="{address}">Open the labelling page</a>'
        )
        yield link
