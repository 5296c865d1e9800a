"""The one door: every request, Gradio's included, passes this middleware."""

import re
from html import escape
from string import Template
from urllib.parse import parse_qs, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.server.exposure import Exposure
from app.server.health import HealthProbe
from app.server.site import Site
from core.access.accounts import Role
from core.access.logins import Logins, Throttled
from core.audit.events import digest
from core.errors import HilumError, Unavailable
from core.failures import log_failure
from core.folders import ASSETS

# Gradio's upload, file, proxy and queue routes are not among these, so nobody can reach them.
_ROUTES = re.compile(r"/(|config|favicon\.ico|theme\.css|gradio_api/info|(assets|static|svelte|hilum)/.+)")
_AUDITORS_PAGES = ("/audit", "/monitoring")
_AUDITORS_ROUTES = re.compile(
    r"/(audit|monitoring)/(|config|theme\.css|gradio_api/(info|app_id|run/\w+)|(assets|static|svelte)/.+)"
)
_FRONT_PAGES = re.compile(r"/((audit|monitoring)/?)?")
_CACHEABLE = re.compile(r"(/audit|/monitoring)?/(assets|static|svelte)/")
_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; font-src 'self' data:; frame-ancestors 'none'; form-action 'self'; base-uri 'self'"
)
_MAX_FORM_BYTES = 4096
_STATUS: dict[type[Exception], int] = {Throttled: 429, Unavailable: 503}


def _host_name(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


async def read_body(request: Request, limit: int) -> bytes | None:
    """None if it is longer than `limit` bytes."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            return None
    return bytes(body)


def _front_page(path: str) -> str:
    """Where a login may lead: to one of Hilum's own pages, and nowhere else."""
    return path if _FRONT_PAGES.fullmatch(path) else "/"


def _login_page(destination: str, message: str = "", status: int = 200) -> Response:
    page = Template((ASSETS / "web" / "shell" / "login.html").read_text(encoding="utf-8"))
    return HTMLResponse(page.substitute(message=escape(message), destination=_front_page(destination)), status)


def _route(path: str, roles: frozenset[Role]) -> Response | None:
    if path == "/login":
        return RedirectResponse("/", 303)
    if path in _AUDITORS_PAGES:
        return RedirectResponse(f"{path}/", 303)
    if path == "/" and Role.READER not in roles:
        return RedirectResponse("/audit/", 303)
    if ".." in path or not (_ROUTES.fullmatch(path) or _AUDITORS_ROUTES.fullmatch(path)):
        return PlainTextResponse("Not found.", 404)
    if _AUDITORS_ROUTES.fullmatch(path) and Role.AUDITOR not in roles:
        return PlainTextResponse("This needs the auditor role.", 403)
    return None


class Guard:
    def __init__(self, app: ASGIApp, served: Site, exposure: Exposure, token: str) -> None:
        self.app, self.served, self.exposure, self.token = app, served, exposure, token
        self.names, self.probe = exposure.names, HealthProbe()
        # Browsers share cookies between the ports of a host, and all servers of one database must read the same one.
        self.cookie = f"hilum-{served.room.log.pseudonym('C', str(exposure.accounts))}"

    @property
    def logins(self) -> Logins:
        return Logins(self.served.room.log, self.token, self.exposure.login_seconds)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request, started = Request(scope, receive), False

        async def send_guarded(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                self._add_headers(request, MutableHeaders(scope=message))
            await send(message)

        try:
            await (await self._decide(request) or self.app)(scope, receive, send_guarded)
        except ClientDisconnect:
            return
        except Exception as error:
            if isinstance(error, Unavailable) or not isinstance(error, HilumError):
                log_failure(error)
            if not started:
                text = str(error) if isinstance(error, HilumError) else "Hilum could not answer this request."
                await PlainTextResponse(text, _STATUS.get(type(error), 500))(scope, receive, send_guarded)

    def _add_headers(self, request: Request, headers: MutableHeaders) -> None:
        headers["Content-Security-Policy"] = _POLICY
        headers["Referrer-Policy"] = "same-origin"
        headers["X-Content-Type-Options"] = "nosniff"
        if not _CACHEABLE.match(request.scope["path"]):
            headers["Cache-Control"] = "no-store"
        if value := getattr(request.state, "new_cookie", None):
            secure = "; Secure" if self.exposure.https else ""
            headers.append("Set-Cookie", f"{self.cookie}={value}; Path=/; HttpOnly; SameSite=Lax{secure}")

    def _is_foreign(self, request: Request) -> bool:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        own = {f"{request.scope['scheme']}://{host}", (self.exposure.proxy_url or "").rstrip("/")} - {""}
        # A link from elsewhere may lead to a page, and to nothing else.
        elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        linked = elsewhere and not _FRONT_PAGES.fullmatch(request.scope["path"])
        return _host_name(host) not in self.names or (origin is not None and origin not in own) or linked

    def _address(self, request: Request) -> str:
        forwarded = request.headers.get("x-forwarded-for", "").split(",")[-1].strip() if self.exposure.proxy_url else ""
        return forwarded or (request.client.host if request.client else "")

    async def _decide(self, request: Request) -> Response | None:
        """The guard's own answer, or None to let the request through."""
        path, logins = request.scope["path"], self.logins
        if self._is_foreign(request):
            return PlainTextResponse("This Host or Origin is not allowed.", 403)
        if path == "/health":
            health = await self.probe.ask(self.served.room)
            return JSONResponse(health.model_dump(), 503 if health.problems else 200)
        if path == "/login" and self.exposure.accounts:
            # A locked tab comes here, so that it never opens as whoever has logged in since.
            return await self._log_in(request) if request.method == "POST" else _login_page("/")
        login = await run_in_threadpool(logins.find, request.cookies.get(self.cookie, ""))
        if login is None and path == "/" and (token := request.query_params.get("token")):
            request.state.new_cookie = await run_in_threadpool(logins.with_token, token, self._address(request))
            login = await run_in_threadpool(logins.find, request.state.new_cookie or "")
        if path == "/logout":  # also by GET, from a locked tab that is reloaded. No other site can link here.
            if login:
                await run_in_threadpool(logins.end, login.key, "idle" if "idle" in request.query_params else "logout")
            return RedirectResponse("/login" if self.exposure.accounts else "/", 303)
        if login is None:
            if self.exposure.accounts:
                return _login_page(path, status=401)
            return PlainTextResponse("Open the address that `hilum serve` printed, with its token.", 401)
        request.state.login, request.state.logins = login, logins
        self._use_public_address(request)
        return _route(path, login.roles)

    def _use_public_address(self, request: Request) -> None:
        """Gradio makes the page's links from Host, which a proxy may have replaced with the address behind it."""
        if self.exposure.proxy_url:
            headers = MutableHeaders(scope=request.scope)
            if _host_name(headers["host"]) not in map(str.lower, self.exposure.other_names):
                headers["host"] = urlsplit(self.exposure.proxy_url).netloc
            del headers["x-forwarded-host"]
            request.scope["scheme"] = "https"

    async def _log_in(self, request: Request) -> Response:
        if (body := await read_body(request, _MAX_FORM_BYTES)) is None:
            return _login_page("/", "That is too long.", 413)
        form = parse_qs(body.decode(errors="replace"))
        name, password, destination = (form.get(field, [""])[0] for field in ("name", "password", "destination"))
        try:
            cookie = await run_in_threadpool(self.logins.with_password, name.strip(), password, self._address(request))
        except Throttled as error:
            return _login_page(destination, str(error), 429)
        if cookie is None:
            return _login_page(destination, "The name or password is wrong.", 401)
        if replaced := request.cookies.get(self.cookie):
            await run_in_threadpool(self.logins.end, digest(replaced), "another login")
        request.state.new_cookie = cookie
        return RedirectResponse(_front_page(destination), 303)
