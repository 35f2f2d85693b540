"""The demo, from a package built and installed outside the checkout."""

import re
import shutil
import subprocess
import sys

from PIL import Image

from tests.deployments import CLEAN_ENVIRONMENT, ROOT


def test_the_installed_demo_learns_digits_and_draws_them(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    )
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*install, "--target", site, source], check=True)
    shutil.rmtree(source)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"bin", "hypnic"}
    for folder in ("service", "worker", "migrations"):
        shipped, written = (
            {path.relative_to(top) for path in top.rglob("*.py")} for top in (site / "hypnic" / folder, ROOT / folder)
        )
        assert shipped == written

    # The demo must not touch the user's own database.
    environment = CLEAN_ENVIRONMENT | {"PYTHONPATH": str(site), "HYPNIC_DATABASE_URL": "unusable", "TMPDIR": str(site)}
    result = subprocess.run(
        [site / "bin/hypnic", "demo"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert float(re.findall(r"misreads ([\d.]+)%", result.stdout)[-1]) < 10
    assert Image.open(tmp_path / "hypnic-demo.png").getextrema() == (0, 255)
    assert not list(site.glob("hypnic-*/admin.key"))
