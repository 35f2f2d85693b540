import socket
import subprocess

import pytest

from tests.deployments import CLEAN_ENVIRONMENT, HYPNIC
from tests.servers import free_port


def hypnic(home, *arguments, **environment):
    environment = CLEAN_ENVIRONMENT | {"HYPNIC_HOME": str(home)} | environment
    return subprocess.run([*HYPNIC, *arguments], env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("command", "environment", "cause"),
    [
        ("api", {}, "Run `hypnic migrate`"),
        ("migrate", {"HYPNIC_LEASE_SECONDS": "soon"}, "HYPNIC_LEASE_SECONDS"),
        ("migrate", {"HYPNIC_DATABASE_URL": "mysql://me:hidden@127.0.0.1/db"}, "postgresql://"),
        ("migrate", {"HYPNIC_BROKER_URL": ":hidden@127.0.0.1"}, "redis://"),
        ("migrate", {"HYPNIC_DATABASE_URL": f"postgresql://me:hidden@127.0.0.1:{free_port()}/db"}, "refused"),
    ],
    ids=["no tables", "bad setting", "other database", "other broker", "database down"],
)
def test_a_server_that_cannot_start_says_why(tmp_path, command, environment, cause):
    result = hypnic(tmp_path, command, **environment)
    assert result.returncode == 1
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
    assert "hidden" not in result.stderr


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = hypnic(tmp_path, "up", "--port", str(taken.getsockname()[1]))
    assert (result.returncode, "Choose another --port" in result.stderr) == (1, True)


def test_a_worker_for_a_missing_gpu_says_what_there_is(tmp_path):
    hypnic(tmp_path, "migrate")
    result = hypnic(tmp_path, "worker", "--device", "cuda:99")
    assert (result.returncode, "no usable device cuda:99" in result.stderr) == (1, True)


def test_the_admin_key_stays_until_its_file_is_lost(tmp_path):
    def key():
        assert hypnic(tmp_path, "migrate").returncode == 0
        return (tmp_path / "admin.key").read_text()

    first = key()
    assert key() == first
    (tmp_path / "admin.key").unlink()
    assert key() != first
