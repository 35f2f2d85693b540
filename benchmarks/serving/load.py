"""A load generator light enough to share cores with its server: ready-made requests, and replies only counted."""

import asyncio
import itertools
import time
from collections.abc import Iterator, Mapping, Sequence

import httptools
import uvloop


def post(path: str, body: bytes, headers: Mapping[str, str]) -> bytes:
    lines = [f"POST {path} HTTP/1.1", "Host: 127.0.0.1", f"Content-Length: {len(body)}"]
    return "\r\n".join([*lines, *map(": ".join, headers.items()), "", ""]).encode() + body


def requests_a_second(port: int, requests: Sequence[bytes], clients: int, seconds: float) -> float:
    """Each client sends its next request when it has a whole reply. The clock runs until the last reply is in."""

    async def run() -> float:
        loop, turns = asyncio.get_running_loop(), itertools.cycle(requests)
        connected = [
            (await loop.create_connection(lambda: _Client(turns), "127.0.0.1", port))[1] for _ in range(clients)
        ]
        started = time.perf_counter()
        replies = await asyncio.gather(*(client.start(started + seconds) for client in connected))
        return sum(replies) / (time.perf_counter() - started)

    return uvloop.run(run())


class _Client(asyncio.Protocol):
    def __init__(self, requests: Iterator[bytes]) -> None:
        self.requests, self.replies = requests, 0
        self.parser = httptools.HttpResponseParser(self)
        self.done = asyncio.get_running_loop().create_future()

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport

    def start(self, until: float) -> asyncio.Future[int]:
        self.until = until
        self.transport.write(next(self.requests))
        return self.done

    def data_received(self, data: bytes) -> None:
        self.parser.feed_data(data)

    def on_message_complete(self) -> None:
        self.replies += 1
        if (status := self.parser.get_status_code()) != 200:
            self.done.set_exception(RuntimeError(f"The server answered {status}."))
        elif time.perf_counter() < self.until:
            return self.transport.write(next(self.requests))
        else:
            self.done.set_result(self.replies)
        return self.transport.close()

    def connection_lost(self, error: Exception | None) -> None:
        if not self.done.done():
            self.done.set_exception(error or ConnectionError("The server hung up."))
