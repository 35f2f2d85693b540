"""Real PostgreSQL and Redis servers on free loopback ports."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest


def need(program, *more_folders):
    """The program's path. Without it the test skips, or in CI fails."""
    path = shutil.which(program, path=os.pathsep.join([*map(str, more_folders), os.environ["PATH"]]))
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return Path(path)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    def __init__(self):
        self.bin = need("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)).resolve().parent
        self.port, self.password = free_port(), f"pw{secrets.token_hex(8)}"
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL will not run as root
        self.folder = Path(tempfile.mkdtemp(prefix="hypnic-postgres-"))
        (self.folder / "password").write_text(self.password)
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-D", "data", "-U", "hypnic", "-A", "scram-sha-256", "--pwfile=password", "-NE", "UTF8")
        self.start()

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -F"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-D", "data", "-m", mode)

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "hypnic", name)
        return name

    def url(self, database):
        return f"postgresql://hypnic:{self.password}@127.0.0.1:{self.port}/{database}"

    def _run(self, program, *arguments):
        environment = os.environ | {"PGPASSWORD": self.password, "LC_ALL": "C"}
        command = [self.bin / program, *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, env=environment, check=True, stdout=subprocess.DEVNULL)


class Redis:
    def __init__(self):
        self.program, self.port, self.password = need("redis-server"), free_port(), f"pw{secrets.token_hex(8)}"
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--requirepass", self.password]
        self.process = subprocess.Popen([self.program, *options], stdout=subprocess.DEVNULL)
        wait_for(lambda: listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()
