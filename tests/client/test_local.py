"""The admin key goes to the home folder's running server, and nowhere else. The relay stands for a stranger."""

import socket
import subprocess
import sys

import pytest

from hypnic import Client
from hypnic.client import local
from hypnic.client.errors import Unreachable
from hypnic.errors import Unauthorized

HOLD_THE_RECORD = """
import pathlib, sys
from hypnic.client import local
with local.announce(pathlib.Path(sys.argv[1]), sys.argv[2]):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def home(tmp_path, key):
    (tmp_path / "admin.key").write_text(key + "\n")
    return tmp_path


def test_with_no_settings_the_client_is_the_local_admin(server, monkeypatch):
    monkeypatch.setenv("HYPNIC_HOME", str(server.home))
    assert Client().users.me().is_admin


def test_another_address_needs_a_key_of_its_own(server, relay, key, monkeypatch):
    monkeypatch.setenv("HYPNIC_HOME", str(server.home))
    monkeypatch.setenv("HYPNIC_URL", relay.url)
    with pytest.raises(Unauthorized, match="HYPNIC_API_KEY"):
        Client()
    assert not relay.calls
    monkeypatch.setenv("HYPNIC_API_KEY", key)
    assert Client().users.me().name == "python"


def test_after_a_crash_neither_an_old_client_nor_a_new_one_trusts_the_port(home, relay):
    command = [sys.executable, "-c", HOLD_THE_RECORD, home, relay.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        (old := Client()).users.me()
        holder.kill()
    assert relay.url in (home / "server.url").read_text()
    for call in (old.users.me, Client):
        with pytest.raises(Unreachable):
            call()
    assert len(relay.calls) == 1

    with local.announce(home, relay.url):  # it has been restarted
        assert old.users.me().name == "python"


def test_a_client_follows_its_server_to_a_new_port(home, relay, admin):
    with local.announce(home, relay.url):
        client = Client()
    with local.announce(home, admin.url):
        assert (client.users.me().name, client.url) == ("python", admin.url)
    assert not relay.calls


def test_a_crash_while_connecting_is_noticed(home, relay, monkeypatch):
    answers = iter([relay.url, relay.url])  # at the client's making, and just before it connects
    monkeypatch.setattr(local, "server_url", lambda _: next(answers, None))
    with pytest.raises(Unreachable):
        Client().users.me()
    assert not relay.calls


def test_a_second_api_leaves_the_first_ones_record(tmp_path):
    with local.announce(tmp_path, "first"):
        with local.announce(tmp_path, "second"):
            pass
        assert local.server_url(tmp_path) == "first"
    assert not list(tmp_path.iterdir())


def test_another_machines_record_in_a_shared_folder_is_not_followed(tmp_path, monkeypatch):
    with local.announce(tmp_path, "its loopback"):
        monkeypatch.setattr(socket, "gethostname", lambda: "another")
        assert local.server_url(tmp_path) is None
