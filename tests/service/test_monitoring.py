import json

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from tests.deployments import bars


def scrape(api):
    text = httpx2.get(api.base_url.join("/metrics"), trust_env=False).text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return text, {(sample.name, *sample.labels.values()): sample.value for sample in samples}


def test_prometheus_sees_the_queue_and_no_names(newcomer, trained):
    _, before = scrape(newcomer)
    request = {"dataset": newcomer.upload(*bars()), "hidden": [2], "epochs": 1}
    stuck = newcomer.submit("pretrain", **request, device="cuda")
    job = newcomer.train("pretrain", **request)
    text, after = scrape(newcomer)
    newcomer.ok("POST", f"/jobs/{stuck['id']}/cancel")
    for series, change in [
        (("hypnic_jobs", "queued"), 1),
        (("hypnic_jobs_finished_total", "succeeded"), 1),
        (("hypnic_request_seconds_count", "POST", "/v1/jobs/pretrain", "202"), 2),
    ]:
        assert after[series] - before[series] == change
    assert after["hypnic_workers", "ready"] == after["hypnic_database_up",] == 1
    assert after["hypnic_oldest_queued_job_seconds",] > 0
    assert not any(name in text for name in (newcomer.name, job["id"], job["dataset"]))


def test_the_log_follows_a_request_to_its_job_and_holds_no_key(deployment, newcomer):
    body = {"dataset": newcomer.upload(*bars()), "hidden": [2], "epochs": 1}
    response = newcomer.post("/v1/jobs/pretrain", json=body, headers={"X-Request-ID": "mine-1"})
    job = newcomer.finished(response.json())
    refused = newcomer.get(f"/v1/jobs/{newcomer.key}?key={newcomer.key}", headers={"X-Request-ID": '"}{"forged'})
    newcomer.get("/v1/me", headers={"X-Request-ID": newcomer.key})

    lines = deployment.logged()
    about_job = {line["event"]: line for line in lines if line.get("job") == job["id"]}
    assert about_job.keys() >= {"job submitted", "attempt started", "request"}
    assert about_job["job submitted"].items() >= {"request": "mine-1", "user": newcomer.name}.items()
    assert response.headers["X-Request-ID"] == "mine-1"
    assert [line["status"] for line in lines if line.get("request") == refused.headers["X-Request-ID"]] == [404]
    secrets = [newcomer.key, deployment.api.key, "forged", deployment.environment.get("PGPASSWORD", "forged")]
    assert not any(secret in json.dumps(lines) for secret in secrets)
