"""A proxy before the test's server that has the mishaps it is told to, one for each call.

Its `rewrite`, if set, changes every JSON reply.
"""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

PROBLEM = b'{"title": "", "status": %d, "code": "%b", "detail": ""}'
REFUSALS = {
    "busy": (429, {"Retry-After": "0"}, PROBLEM % (429, b"too_many_requests")),
    "over limit": (422, {}, PROBLEM % (422, b"over_limit")),
    "bad gateway": (502, {}, b"<html>"),
}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append((self.command, self.path, self.headers, body))
        mishap = self.server.mishaps.popleft() if self.server.mishaps else None
        if mishap in REFUSALS:
            self.reply(*REFUSALS[mishap])
            return
        url, headers = self.server.target + self.path, dict(self.headers)
        response = self.server.http.request(self.command, url, content=body, headers=headers)
        kept = {name: value for name, value in response.headers.items() if name.startswith(("content-type", "hypnic"))}
        content = response.content
        if self.server.rewrite and "json" in kept.get("content-type", "") and content:
            content = json.dumps(self.server.rewrite(self.path, response.json())).encode()
        if mishap != "reply lost":
            self.reply(response.status_code, kept, content, cut=mishap == "reply cut")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = answer

    def reply(self, status, headers, body, cut=False):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *_):
        pass


class Relay(ThreadingHTTPServer):
    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.target = f"http://127.0.0.1:{self.server_port}", target
        self.http, self.mishaps, self.calls = httpx2.Client(trust_env=False, timeout=120), deque(), []
        self.rewrite = None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.http.close()
