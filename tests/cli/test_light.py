"""The light distribution, built from a checkout with no links, and run with only its own dependencies."""

import shutil
import subprocess
import sys
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from hypnic.cli.main import SECTIONS
from tests.deployments import CLEAN_ENVIRONMENT, ROOT

WHOLE = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
LIGHT = tomllib.loads((ROOT / "light/pyproject.toml").read_text())["project"]

# The libraries are loaded first, since they choose their own code by the platform.
AS_ON_WINDOWS = """
import sys, httpx2, numpy, pydantic, typer, urllib.request
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
sys.platform = "win32"
import hypnic.client.local
sys.platform = "linux"
from hypnic.cli.main import main
main()
"""


def distributions(requirements):
    for requirement in map(Requirement, requirements):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            distribution = metadata.distribution(requirement.name)
            yield distribution
            yield from distributions(distribution.requires or [])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    site = tmp_path_factory.mktemp("site")
    left_out = shutil.ignore_patterns("build", "*.egg-info", "__pycache__", "service", "worker", "migrations")
    for folder in ("light", "src"):
        shutil.copytree(ROOT / folder, source / folder, ignore=left_out)
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*install, "--ignore-installed", "--target", site, source / "light"], check=True)

    for distribution in distributions(LIGHT["dependencies"]):
        for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (site / name).exists():
                (site / name).symlink_to(distribution.locate_file(name))
    return site


@pytest.fixture
def python(site, tmp_path):
    def run(*arguments, **environment):
        environment = CLEAN_ENVIRONMENT | {"PYTHONPATH": str(site), "HYPNIC_HOME": str(tmp_path)} | environment
        command = [sys.executable, "-S", *arguments]  # -S hides this environment's own packages
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)

    return run


def test_it_is_the_same_release_so_that_pip_replaces_one_with_the_other():
    assert LIGHT["version"] == WHOLE["version"] + "+light"
    assert set(LIGHT["dependencies"]) < set(WHOLE["dependencies"])
    for field in ("name", "requires-python", "scripts", "license"):
        assert LIGHT[field] == WHOLE[field]


def test_it_holds_all_of_the_client(site):
    for package in ("client", "cli/commands", "schemas", "spec"):
        shipped, written = (
            {path.relative_to(top) for path in (top / package).rglob("*.py")}
            for top in (site / "hypnic", ROOT / "src/hypnic")
        )
        assert shipped == written


def test_it_trains_and_samples_without_the_servers_packages_or_unix_modules(python, server, tmp_path):
    assert "No module named 'torch'" in python("-c", "import torch").stderr
    remote = {"HYPNIC_URL": f"http://127.0.0.1:{server.port}", "HYPNIC_API_KEY": server.api.key}
    (tmp_path / "rows.csv").write_text("a,b\n" + "x,0\ny,1\n" * 10)
    trained = python("-c", AS_ON_WINDOWS, "train", "rows.csv", "--hidden", "2", "--epochs", "1", **remote)
    assert trained.returncode == 0, trained.stderr

    program = "import sys, hypnic; print(hypnic.Client().model(sys.argv[1]).impute({'a': ['y'], 'b': [1]}).tolist())"
    imputed = python("-c", program, trained.stdout.strip(), **remote)
    assert imputed.stdout.strip() == "[['y', 1]]", imputed.stderr


@pytest.mark.parametrize("command", SECTIONS["Run a server"])
def test_a_server_command_says_what_to_install(python, command):
    file = [__file__] if command in ("backup", "restore") else []
    result = python("-m", "hypnic", command, *file)
    (message,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert "without `#subdirectory=light`" in message
