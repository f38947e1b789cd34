"""Serves one session on loopback: the page, its steps and its pictures. No route reads a file by name."""

import errno
import secrets
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from unsmudge.errors import UnsmudgeError
from unsmudge.report.markup import environment
from unsmudge.review.actions import Step
from unsmudge.review.pictures import KINDS, SIDES, is_photographic, picture
from unsmudge.review.place import Place
from unsmudge.review.session import Session
from unsmudge.review.steps import Steps

LOOPBACK = "127.0.0.1"
Handler = Callable[[Request], Awaitable[Response]]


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
        self._steps, self._listener, self._token = Steps(session), listener, secrets.token_urlsafe(24)
        self._hosts = {name + f":{port}" * (port != 80) for name in (LOOPBACK, "localhost")}
        self.url = f"http://{LOOPBACK}:{port}/?token={self._token}"
        # All are compiled now, so that no step waits for that.
        templates = environment("unsmudge.review")
        compiled = {name: templates.get_template(name) for name in templates.list_templates(["html"])}
        self._page, self._view = compiled["review.html"], compiled["view.html"]
        routes = [
            Route("/", self._guarded(self._open)),
            Route("/step", self._guarded(self._step), methods=["POST"]),
            Route("/picture", self._guarded(self._picture)),
        ]
        config = uvicorn.Config(Starlette(routes=routes), log_level="warning", lifespan="off", ws="none")
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        self._uvicorn.run([self._listener])

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    async def _open(self, request: Request) -> Response:
        with _parsing():
            step = Step(Place.of(request.query_params))
        view, nonce = await run_in_threadpool(self._steps.take, step), secrets.token_urlsafe(16)
        smooth = is_photographic(self._steps.session.images)
        page = self._page.render(view, state=_state(view), nonce=nonce, token=self._token, smooth=smooth)
        return HTMLResponse(page.encode(errors="replace"), headers=_headers(f"script-src 'nonce-{nonce}'"))

    async def _step(self, request: Request) -> Response:
        with _parsing():
            asked = await request.json()
            # Half of a surrogate pair is no text that a table could hold.
            argument = str(asked.get("argument", "")).encode(errors="replace").decode()
            step = Step(**asked | {"place": Place.of(asked["place"]), "argument": argument})
        view = await run_in_threadpool(self._steps.take, step)
        html = self._view.render(view, token=self._token).encode(errors="replace").decode()
        return JSONResponse(_state(view) | {"html": html}, headers=_headers())

    async def _picture(self, request: Request) -> Response:
        with _parsing():
            asked = request.query_params
            wanted = int(asked["row"]), KINDS.index(asked["kind"]), SIDES[asked["size"]]
        try:
            content = await run_in_threadpool(picture, self._steps.session.images, *wanted)
        except UnsmudgeError as error:
            return PlainTextResponse(str(error), 410, _headers())
        return Response(content, media_type="image/png", headers=_headers())

    def _guarded(self, handler: Handler) -> Handler:
        async def answer(request: Request) -> Response:
            return self._refusal(request) or await handler(request)

        return answer

    def _refusal(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        # Another site's page can reach loopback too: under its own name by DNS rebinding, or by posting across origins.
        if host not in self._hosts or (origin != f"http://{host}" and (origin or request.method == "POST")):
            return PlainTextResponse("This server answers only its own page, on this machine.", 403)
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token.encode()):
            return PlainTextResponse("Open the whole address that `unsmudge review` printed, with its token.", 403)
        return None


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError):
        raise HTTPException(400, "That is not a request of the review page.") from None


def _state(view: dict[str, Any]) -> dict[str, Any]:
    told = {name: view[name] for name in ("revision", "failed", "question")}
    message = view["message"].encode(errors="replace").decode()
    return told | {"message": message, "place": view["place"].as_query, "busy": "job" in view}


def _headers(*allowed: str) -> dict[str, str]:
    policy = ("default-src 'none'", "style-src 'unsafe-inline'", "img-src 'self' data:", "connect-src 'self'", *allowed)
    return {
        "Content-Security-Policy": "; ".join((*policy, "frame-ancestors 'none'", "form-action 'none'")),
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
