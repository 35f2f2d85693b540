"""The file as Compose reads it. The service's tests run its commands and settings."""

import json
import os
import shutil
import subprocess

import pytest

from tests.deployments import ROOT, production
from tests.servers import need, wait_for

PASSWORDS = {"POSTGRES_PASSWORD": "one", "REDIS_PASSWORD": "two"}


def compose_config(*options, **environment):
    plugin = (
        shutil.which("docker") and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode
    )
    compose = ["docker", "compose"] if plugin else [need("docker-compose")]
    environment |= {name: os.environ[name] for name in ("PATH", "HOME")}
    command = [*compose, "--env-file", os.devnull, *options, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def services(*options):
    result = compose_config(*options, **PASSWORDS)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_there_is_no_default_password(missing):
    result = compose_config(**PASSWORDS | {missing: ""})
    assert result.returncode != 0
    assert f"set {missing}" in result.stderr


def test_only_the_api_is_published_and_only_on_loopback():
    published = {name: service["ports"] for name, service in services("--profile", "*").items() if "ports" in service}
    assert {name: [port["host_ip"] for port in ports] for name, ports in published.items()} == {"api": ["127.0.0.1"]}


def test_every_service_that_keeps_running_has_a_health_check():
    assert [name for name, service in services("--profile", "*").items() if "healthcheck" not in service] == ["migrate"]


def test_the_workers_health_check_passes_while_it_runs(tmp_path, postgres, redis):
    check = services()["worker"]["healthcheck"]["test"][1].replace("$$", "$")
    server = production(tmp_path, postgres, redis)

    def healthy():
        return subprocess.run(check, shell=True, env=server.environment).returncode == 0

    assert not healthy()
    with server:
        wait_for(healthy)


def test_the_gpu_profile_replaces_the_cpu_worker():
    shared = {"postgres", "redis", "migrate", "api"}
    assert set(services()) == shared | {"worker"}
    with_gpu = services("--profile", "gpu")
    assert set(with_gpu) == shared | {"gpu-worker"}
    assert with_gpu["gpu-worker"]["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
