"""Requests that schemathesis makes from the OpenAPI document, valid and not. None may be the server's fault."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.deployments import CLEAN_ENVIRONMENT, production

SCHEMATHESIS = Path(sys.executable).with_name("schemathesis")


def configuration(ids):
    """Mostly real ids, so that requests get past the 404."""

    def binding(parameter, dictionary):
        return f'"{parameter}" = {{ dictionary = "{dictionary}", probability = 0.8 }}'

    lines = [f"dictionaries.{resource}.values = {json.dumps(values)}" for resource, values in ids.items()]
    lines += ["[parameters]", binding("body.dataset", "datasets"), binding("body.model", "models")]
    # Few of its generated requests are valid, and one must be.
    lines += ["[[operations]]", 'include-path = "/v1/jobs/wake-sleep"', "generation.max-examples = 60"]
    for resource in ids:
        lines += ["[[operations]]", f'include-path-regex = "^/v1/{resource}/[{{]"', "[operations.parameters]"]
        lines.append(binding("path.name" if resource in ("users", "aliases") else "path.id", resource))
    return "\n".join(lines)


def test_no_generated_request_is_answered_with_a_server_error(request, tmp_path, postgres, redis):
    """On PostgreSQL, which refuses more values than SQLite does. It has its own server, which it leaves in a mess."""
    with production(tmp_path / "home", postgres, redis) as server:
        api = server.api
        job = api.train("pretrain", dataset=api.upload(np.eye(4), np.arange(4) % 2), hidden=[2], epochs=1)
        ids = {"datasets": [job["dataset"]], "jobs": [job["id"]], "models": [job["model"]], "users": ["other"]}
        ids["keys"] = [api.ok("POST", "/keys", {"user": "other"})["id"]]
        ids["aliases"] = [api.ok("PUT", "/aliases/live", {"model": job["model"]})["name"]]
        ids["workers"] = [worker["id"] for worker in api.everything("/workers")]
        for process in server.processes("worker"):  # no job may run, since some would take years
            process.kill()
        (tmp_path / "schemathesis.toml").write_text(configuration(ids))

        command = [SCHEMATHESIS, "run", str(api.base_url.join("/openapi.json")), "--checks=not_a_server_error"]
        command += [f"--header=Authorization: Bearer {api.key}", "--seed=0", "--suppress-health-check=all"]
        command += (
            ["--max-examples=40"] if request.config.getoption("long") else ["--max-examples=8", "--phases=fuzzing"]
        )
        command += ["--request-timeout=120"]  # a sample of 100,000 steps is a fair request, and slow
        command += ["--exclude-operation-id=stream_events"]  # an unfinished job's stream never ends
        for deleting in ("--exclude-method=DELETE", "--include-method=DELETE"):
            environment = CLEAN_ENVIRONMENT | {"NO_PROXY": "*"}
            result = subprocess.run([*command, deleting], cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert result.returncode == 0, result.stdout + result.stderr
        answered = {(line["route"], line["status"]) for line in server.logged() if line["event"] == "request"}
    assert {("/v1/jobs/wake-sleep", 202), ("/v1/models/{id}/sample", 200), ("/v1/users/{name}", 200)} <= answered
    assert [each for each in answered if each[1] >= 500] == []
