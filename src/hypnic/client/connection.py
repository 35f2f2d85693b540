"""Calls to one server: where the key may go, what may be sent again, and paging."""

import random
import re
import time
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from io import IOBase
from pathlib import Path
from typing import Any, Protocol

import httpx2
from pydantic_core import to_json

from hypnic.client import local
from hypnic.client.errors import OUTAGE, Unreachable, refusal
from hypnic.errors import InvalidRequest, NotFound, Unauthorized

RETRIES = 5
FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 60
PAGE = 1000
CONNECT_SECONDS = 5
READ_SECONDS = 600  # reading a large upload can take the server minutes


class Connection:
    def __init__(self, url: str, key: str, home: Path) -> None:
        self._home, self._follows = None if url and key else home, not url
        if not (url and key):
            url, key = _fill_in(url, key, home)
        if not _is_address(url):
            raise InvalidRequest("The server's address must look like http://HOST:PORT. Check HYPNIC_URL.")
        if not re.fullmatch(r"[!-~]+", key := key.strip()):
            raise Unauthorized("The API key has characters that no key has. Check HYPNIC_API_KEY.")
        self.url = url
        self._signature = {"Authorization": f"Bearer {key}"}
        # httpx's own client would add a tenth to a small call, for cookies and redirects, which the API has none of.
        self._transport = httpx2.HTTPTransport(proxy=_proxy(url))

    def close(self) -> None:
        self._transport.close()

    def send(
        self,
        method: str,
        path: str,
        *,
        repeatable: bool = False,
        stream: bool = False,
        timeout: float = READ_SECONDS,
        headers: Mapping[str, str] = {},
        **body: Any,
    ) -> httpx2.Response:
        """A call that is not `repeatable` is sent again only if the server cannot have acted on it."""
        repeatable = repeatable or method in ("GET", "PATCH")
        headers = {**self._signature, **headers}
        extensions: dict[str, Any] = {"timeout": {"connect": CONNECT_SECONDS, "read": timeout, "write": timeout}}
        tries = 0
        while True:
            if isinstance(body.get("content"), IOBase):
                body["content"].seek(0)
            pause = FIRST_PAUSE_SECONDS * 2**tries
            url = self.url
            if self._home:
                extensions["trace"] = partial(_check_listener, self._home, url)
            try:
                request = httpx2.Request(method, f"{url}/v1{path}", headers=headers, extensions=extensions, **body)
                response = self._once(request, stream)
            except httpx2.TransportError as error:
                unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
                if tries == RETRIES or not (repeatable or unsent):
                    advice = "Is it running?" if unsent or repeatable else "It may have acted on the call."
                    raise Unreachable(f"No answer from {self.url}: {str(error).rstrip('.')}. {advice}") from error
                if self._follows and self._home:  # it may have been started again on another port
                    self.url = local.running_at(self._home) or self.url
            else:
                if response.is_success:
                    return response
                asked = response.headers.get("Retry-After", "")
                busy = response.status_code == 429 and asked.isdecimal()
                if tries == RETRIES or not (busy or (repeatable and response.status_code in OUTAGE)):
                    raise refusal(response)
                if asked.isdecimal():
                    pause = max(pause, min(int(asked), LONGEST_PAUSE_SECONDS))
            time.sleep(pause * random.uniform(1, 1.3))  # clients that were refused together do not return together
            tries += 1

    def pages(self, path: str, limit: int | None = None) -> Iterator[Any]:
        """Every item of a list, or its first `limit`, fetched as they are needed."""
        query: dict[str, Any] = {}
        while limit is None or limit > 0:
            page = self.send("GET", path, params=query | {"limit": min(limit or PAGE, PAGE)}).json()
            yield from page["data"]
            if not page["has_more"]:
                return
            query, limit = {"after": page["data"][-1]["id"]}, limit and limit - len(page["data"])

    def _once(self, request: httpx2.Request, stream: bool) -> httpx2.Response:
        response = self._transport.handle_request(request)
        response.request = request
        if not (stream and response.is_success):
            with closing(response):
                response.read()
        return response


def _check_listener(home: Path, url: str, step: str, details: Mapping[str, Any]) -> None:
    """Before and after each new connection, since the server may die, and its port be taken, at any time."""
    if step.startswith("connection.connect_tcp.") and local.running_at(home) != url:
        if connected := details.get("return_value"):
            connected.close()
        raise httpx2.ConnectError(f"the server of {home} has stopped")


def _fill_in(url: str, key: str, home: Path) -> tuple[str, str]:
    running = local.running_at(home)
    if url and url != running:
        raise Unauthorized(f"Set HYPNIC_API_KEY. The admin key goes only to a server that is running from {home}.")
    if not running:
        raise Unreachable(
            f"No server is running from {home}. Start one with `hypnic up`, or set HYPNIC_URL and HYPNIC_API_KEY."
        )
    return running, key or local.admin_key(home)


def _is_address(url: str) -> bool:
    try:
        parts = httpx2.URL(url)
    except httpx2.InvalidURL:
        return False
    return parts.scheme in ("http", "https") and bool(parts.host) and (parts.port or 0) < 2**16 and not parts.userinfo


def _proxy(url: str) -> str | None:
    """The environment's, but only for TLS: without that, it would see the key."""
    if url.startswith("https:") and not urllib.request.proxy_bypass(httpx2.URL(url).host):
        return urllib.request.getproxies().get("https")
    return None


class Identified(Protocol):
    @property
    def id(self) -> str: ...


Ref = str | Identified


def id_of(thing: Ref) -> str:
    return str(getattr(thing, "id", thing))


def segment(thing: Ref) -> str:
    """An id or a name as one part of a path, which it must not be able to leave."""
    if not re.fullmatch(r"\w[\w.@-]*", name := id_of(thing)):
        raise NotFound(f"{name!r:.100} is no id or name.")
    return name


def json_body(fields: Mapping[str, Any], headers: Mapping[str, str] = {}) -> dict[str, Any]:
    """The arguments of `send` for a JSON body. numpy's values become Python's."""
    content = to_json(fields, fallback=lambda value: value.tolist() if hasattr(value, "tolist") else list(value))
    return {"content": content, "headers": {"Content-Type": "application/json", **headers}}
