"""Serves one session on loopback. There are two routes, and neither reads a file by name."""

import errno
import secrets
import socket
from dataclasses import asdict
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from unsmudge.errors import UnsmudgeError
from unsmudge.report.markup import environment
from unsmudge.review.desk import Cursor, Desk
from unsmudge.review.session import Session

LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        problem = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise UnsmudgeError(
            f"Port {port} {problem}. Give another with --port, or leave it out for a free one."
        ) from None
    # Otherwise each reply's body waits 40 ms for the browser to acknowledge its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server:
    def __init__(self, session: Session, listener: socket.socket) -> None:
        port = listener.getsockname()[1]
        self._desk, self._listener, self._token = Desk(session), listener, secrets.token_urlsafe(24)
        self._hosts = {name + f":{port}" * (port != 80) for name in (LOOPBACK, "localhost")}
        self.url = f"http://{LOOPBACK}:{port}/?token={self._token}"
        self._page, self._view = map(environment("unsmudge.review").get_template, ("review.html", "view.html"))
        app = Starlette(routes=[Route("/", self._open), Route("/step", self._step, methods=["POST"])])
        self._uvicorn = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))

    def run(self) -> None:
        self._uvicorn.run([self._listener])

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    async def _open(self, request: Request) -> Response:
        if refusal := self._refusal(request):
            return refusal
        nonce = secrets.token_urlsafe(16)
        view = await run_in_threadpool(self._desk.step, Cursor(), "show")
        page = self._page.render(view, state=_state(view), nonce=nonce)
        return HTMLResponse(page.encode(errors="replace"), headers=_headers(f"script-src 'nonce-{nonce}'"))

    async def _step(self, request: Request) -> Response:
        if refusal := self._refusal(request):
            return refusal
        try:
            asked = await request.json()
            view = await run_in_threadpool(
                self._desk.step, Cursor(**asked["cursor"]), asked["action"], asked.get("argument")
            )
        except (ValueError, TypeError, KeyError):
            return PlainTextResponse("That is not a step of the review page.", 400)
        html = self._view.render(view).encode(errors="replace").decode()
        return JSONResponse(_state(view) | {"html": html}, headers=_headers())

    def _refusal(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        # Another site's page can reach loopback too: under its own name by DNS rebinding, or by posting across origins.
        if host not in self._hosts or (origin != f"http://{host}" and (origin or request.method == "POST")):
            return PlainTextResponse("This server answers only its own page, on this machine.", 403)
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token.encode()):
            return PlainTextResponse("Open the whole address that `unsmudge review` printed, with its token.", 403)
        return None


def _state(view: dict[str, Any]) -> dict[str, Any]:
    return {
        "cursor": asdict(view["cursor"]),
        "busy": bool(view["job"]),
        "message": view["message"],
        "failed": view["failed"],
    }


def _headers(*allowed: str) -> dict[str, str]:
    policy = ("default-src 'none'", "style-src 'unsafe-inline'", "img-src data:", "connect-src 'self'", *allowed)
    return {
        "Content-Security-Policy": "; ".join((*policy, "frame-ancestors 'none'", "form-action 'none'")),
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
