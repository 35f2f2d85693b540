"""HTTP calls to one server: authentication, retries and paging."""

import itertools
import random
import re
import time
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from io import IOBase
from pathlib import Path
from typing import Any

import httpx2
from pydantic_core import to_json

from hypnic.client import local
from hypnic.client.errors import OUTAGE_STATUSES, Unreachable, error_from
from hypnic.errors import InvalidRequest, Unauthorized

RETRIES = 5
FIRST_PAUSE_SECONDS = 0.1
LONGEST_PAUSE_SECONDS = 60
PAGE_SIZE = 1000
CONNECT_SECONDS = 5
READ_SECONDS = 600  # reading a large upload can take the server minutes


class Connection:
    """A server's address and a key. Either one, if it is empty, is taken from the server that runs from `home`."""

    def __init__(self, url: str, key: str, home: Path) -> None:
        self._home = home
        self._is_local = not (url and key)
        self._follows_restarts = not url
        if self._is_local:
            url = _local_url(home, url)
            key = key or local.admin_key(home)

        if not _is_valid_url(url):
            raise InvalidRequest("The server's address must look like http://HOST:PORT. Check HYPNIC_URL.")
        key = key.strip()
        if not re.fullmatch(r"[!-~]+", key):
            raise Unauthorized("The API key has characters that no key has. Check HYPNIC_API_KEY.")

        self.url = url
        self._authorization = {"Authorization": f"Bearer {key}"}
        # httpx's own client would add a tenth to a small call, for cookies and redirects, which the API has none of.
        self._transport = httpx2.HTTPTransport(proxy=_proxy_for(url))

    def close(self) -> None:
        self._transport.close()

    def send(self, method: str, path: str, *, idempotent: bool = False, **request: Any) -> httpx2.Response:
        """Make a call, with retries, and return its response or raise its error. `request` is as for `_send_once`.

        A call that is not idempotent is sent again only if the server cannot have acted on it.
        """
        idempotent = idempotent or method in ("GET", "PATCH")
        for attempt in itertools.count():
            is_last = attempt == RETRIES
            pause = FIRST_PAUSE_SECONDS * 2**attempt
            try:
                response = self._send_once(method, path, **request)
            except httpx2.TransportError as error:
                never_sent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
                can_retry = idempotent or never_sent
                if is_last or not can_retry:
                    advice = "Is it running?" if can_retry else "It may have acted on the call."
                    raise Unreachable(f"No answer from {self.url}: {str(error).rstrip('.')}. {advice}") from error
                if self._follows_restarts:  # it may have been started again on another port
                    self.url = local.server_url(self._home) or self.url
            else:
                if response.is_success:
                    break
                retry_after = _retry_after(response)
                is_busy = response.status_code == 429 and retry_after is not None
                is_outage = response.status_code in OUTAGE_STATUSES
                can_retry = is_busy or (is_outage and idempotent)
                if is_last or not can_retry:
                    raise error_from(response)
                pause = max(pause, retry_after or 0)
            time.sleep(pause * random.uniform(1, 1.3))  # clients that were refused together do not return together
        return response

    def paginate(self, path: str, limit: int | None = None) -> Iterator[dict[str, Any]]:
        """Yield every item of a list, or its first `limit`. Pages are fetched as they are needed."""
        cursor: dict[str, Any] = {}
        while limit is None or limit > 0:
            size = PAGE_SIZE if limit is None else min(limit, PAGE_SIZE)
            page = self.send("GET", path, params=cursor | {"limit": size}).json()
            yield from page["data"]
            if not page["has_more"]:
                return
            cursor = {"after": page["data"][-1]["id"]}
            if limit is not None:
                limit -= len(page["data"])

    def request_fields(self, path: str) -> set[str]:
        """Return the names of the fields that this server takes in a POST to `path`, from its OpenAPI document.

        A server that is newer than this client has options that the client's own schemas lack.
        """
        document = self.send("GET", "/openapi.json", prefix="").json()
        (body,) = document["paths"][f"/v1{path}"]["post"]["requestBody"]["content"].values()
        schema = body["schema"]
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            schema = document["components"]["schemas"][name]
        return set(schema["properties"])

    def _send_once(
        self,
        method: str,
        path: str,
        *,
        prefix: str = "/v1",
        json: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] = {},
        stream: bool = False,
        timeout: float = READ_SECONDS,
        **arguments: Any,
    ) -> httpx2.Response:
        """Send one request. `arguments` are those of `httpx2.Request`, such as `params`, `content` and `files`."""
        url = self.url
        headers = {**self._authorization, **headers}
        if json is not None:
            headers["Content-Type"] = "application/json"
            arguments["content"] = to_json(json, fallback=_from_numpy)
        if isinstance(arguments.get("content"), IOBase):
            arguments["content"].seek(0)  # an earlier attempt may have read it

        extensions: dict[str, Any] = {"timeout": {"connect": CONNECT_SECONDS, "read": timeout, "write": timeout}}
        if self._is_local:
            extensions["trace"] = partial(_check_local_server, self._home, url)

        request = httpx2.Request(method, url + prefix + path, headers=headers, extensions=extensions, **arguments)
        response = self._transport.handle_request(request)
        response.request = request
        if not (stream and response.is_success):
            with closing(response):
                response.read()
        return response


def _local_url(home: Path, given_url: str) -> str:
    """Return the address of the server that runs from `home`. An address that was given must be that one."""
    url = local.server_url(home)
    if given_url and given_url != url:
        raise Unauthorized(f"Set HYPNIC_API_KEY. The admin key goes only to a server that is running from {home}.")
    if not url:
        raise Unreachable(
            f"No server is running from {home}. Start one with `hypnic up`, or set HYPNIC_URL and HYPNIC_API_KEY."
        )
    return url


def _check_local_server(home: Path, url: str, event: str, details: Mapping[str, Any]) -> None:
    """Refuse a new connection unless the local server still holds its port.

    httpx calls this before and after it connects. Both matter: the server may die, and its port be taken, in between.
    """
    if event.startswith("connection.connect_tcp.") and local.server_url(home) != url:
        opened = details.get("return_value")
        if opened:
            opened.close()
        raise httpx2.ConnectError(f"the server of {home} has stopped")


def _is_valid_url(url: str) -> bool:
    try:
        parts = httpx2.URL(url)
    except httpx2.InvalidURL:
        return False
    has_valid_port = parts.port is None or parts.port < 2**16
    return parts.scheme in ("http", "https") and bool(parts.host) and has_valid_port and not parts.userinfo


def _proxy_for(url: str) -> str | None:
    """Return the environment's proxy, but only for https. With plain http the proxy would see the key."""
    if url.startswith("https:") and not urllib.request.proxy_bypass(httpx2.URL(url).host):
        return urllib.request.getproxies().get("https")
    return None


def _retry_after(response: httpx2.Response) -> int | None:
    """Return the seconds that the server asks us to wait, if it does."""
    header = response.headers.get("Retry-After", "")
    return min(int(header), LONGEST_PAUSE_SECONDS) if header.isdecimal() else None


def _from_numpy(value: Any) -> Any:
    """Convert what JSON has no form for: numpy's arrays and numbers, and other iterables such as a range."""
    return value.tolist() if hasattr(value, "tolist") else list(value)
