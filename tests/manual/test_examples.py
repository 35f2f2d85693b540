"""Runs the manual's blocks whose fence says `sh example` or `python example`, page by page, against a real server.

To run an earlier release's examples against this code, set MANUAL to a checkout of that release.
"""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

from hypnic import Client
from tests.deployments import CLEAN_ENVIRONMENT, HYPNIC, ROOT
from tests.manual import files

MANUAL = Path(os.environ.get("MANUAL", ROOT))
BLOCK = re.compile(r"^( *)```(\w+)( example)?\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
INTERPRETERS = {"sh": ["bash", "-euxo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


class Block(NamedTuple):
    page: str
    language: str
    runs: bool
    code: str


BLOCKS = [
    Block(page.name, language, bool(marked), textwrap.dedent(code))
    for page in [MANUAL / "README.md", *sorted((MANUAL / "docs").glob("*.md"))]
    for _, language, marked, code in BLOCK.findall(page.read_text())
]


@pytest.fixture
def reader(server, tmp_path):
    """What stands for each placeholder, for a reader who is the admin and has trained on the digits."""
    files.write(tmp_path)
    with Client(home=server.home) as client:
        dataset = client.datasets.upload(tmp_path / "digits.npy", tmp_path / "labels.npy")
        job = client.jobs.pretrain(dataset=dataset.id, hidden=[8, 8], epochs=1).wait()
        client.models.download(job.model, tmp_path / "model.safetensors")
        yield {
            r"(127\.0\.0\.1|localhost):8000": client.url.removeprefix("http://"),
            "DATASET_ID": dataset.id,
            "JOB_ID": job.id,
            "(NEW_)?MODEL_ID": job.model,
            r"\b500, ?500, ?2000\b": "8,8,8",
        }
        for left in client.jobs.list():
            if not left.status.finished:
                server.api.post(f"/v1/jobs/{left.id}/cancel")


@pytest.fixture
def environment(server, tmp_path):
    (commands := tmp_path / "bin").mkdir()
    (commands / "hypnic").write_text(f'#!/bin/sh\nexec {shlex.join(HYPNIC)} "$@"\n')
    (commands / "hypnic").chmod(0o755)
    (tmp_path / ".curlrc").write_text('fail-with-body\nnoproxy = "*"\n')
    return CLEAN_ENVIRONMENT | {
        "PATH": f"{commands}:{os.environ['PATH']}",
        "HOME": str(server.home.parent),
        "CURL_HOME": str(tmp_path),
        "HYPNIC_URL": f"http://127.0.0.1:{server.port}",
        "HYPNIC_API_KEY": server.api.key,
    }


@pytest.mark.parametrize(("page", "language"), sorted({(each.page, each.language) for each in BLOCKS if each.runs}))
def test_a_pages_examples_run(page, language, reader, environment, server, tmp_path):
    script = "\n".join(block.code for block in BLOCKS if block[:3] == (page, language, True))
    for placeholder, value in reader.items():
        script = re.sub(placeholder, value, script)
    assert set(re.findall(r"https?://([^/\s\"'$]+)", script)) <= {f"127.0.0.1:{server.port}"}
    command = [*INTERPRETERS[language], script]
    ran = subprocess.run(command, cwd=tmp_path, env=environment, input=b"", capture_output=True, timeout=300)
    assert ran.returncode == 0, (ran.stdout[-1000:] + ran.stderr[-3000:]).decode(errors="replace")


def test_no_python_block_is_left_out():
    assert [block.page for block in BLOCKS if block.language == "python" and not block.runs] == []
