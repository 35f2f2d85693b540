from tests.deployments import bars
from tests.servers import wait_for
from tests.service.problems import refusal


def statuses(api, job):
    return [data["status"] for _, name, data in api.events(job) if name == "status"]


def test_a_paused_job_gives_up_its_worker_and_goes_on_where_it_was(newcomer, endless):
    job = endless()
    path = f"/jobs/{job['id']}"
    wait_for(lambda: newcomer.job(job)["progress"]["fraction"])
    assert newcomer.ok("POST", f"{path}/pause")["stop"] == "pause"
    paused_at = newcomer.reaches(job, "paused")["progress"]["fraction"]
    newcomer.train("pretrain", dataset=job["dataset"], hidden=[2], epochs=1, priority=-1)
    assert newcomer.ok("POST", f"{path}/resume")["waiting"]["position"] == 1
    assert wait_for(lambda: newcomer.job(job)["progress"]["fraction"] - paused_at) > 0
    newcomer.ok("POST", f"{path}/cancel")
    assert statuses(newcomer, job) == ["queued", "running", "paused", "queued", "running", "cancelled"]
    refusal(newcomer.post(f"/v1{path}/resume"), 409, "conflict")


def test_a_long_job_gives_way_to_another_users_and_then_goes_on(api, newcomer, endless):
    job, other = endless(), api.new_user(f"after-{newcomer.name}")
    newcomer.reaches(job, "running")
    other.train("pretrain", dataset=other.upload(*bars()), hidden=[2], epochs=1)
    assert newcomer.reaches(job, "running")["attempt"] >= 2
    assert newcomer.ok("GET", "/me")["usage"]["device_seconds"] >= 1


def test_a_whole_pipeline_is_submitted_at_once(newcomer, endless):
    blocker = endless()
    request = {"dataset": blocker["dataset"], "epochs": 1}
    first = newcomer.submit("pretrain", hidden=[4, 4], **request)
    second = newcomer.submit("wake-sleep", model=first["model"], **request)
    third = newcomer.submit("wake-sleep", model=second["model"], priority=1, **request)
    doomed = newcomer.submit("wake-sleep", model=blocker["model"], **request)
    assert (third["waiting"]["code"], second["id"] in third["waiting"]["detail"]) == ("dependency", True)
    newcomer.ok("POST", f"/jobs/{blocker['id']}/cancel")
    assert newcomer.finished(third)["status"] == "succeeded"
    assert newcomer.ok("GET", f"/models/{third['model']}")["parent"] == second["model"]
    assert blocker["id"] in newcomer.job(doomed)["error"]["detail"]


def test_a_job_that_no_worker_can_run_says_so_and_holds_up_no_other(newcomer):
    request = {"dataset": newcomer.upload(*bars()), "hidden": [2], "epochs": 1}
    job = newcomer.submit("pretrain", **request, device="cuda", priority=1)
    newcomer.train("pretrain", **request, device="cpu")
    assert newcomer.job(job)["waiting"]["detail"].startswith("No worker can run this: none that takes jobs has a cuda")
    newcomer.ok("POST", f"/jobs/{job['id']}/cancel")


def test_a_drained_worker_hands_its_job_back_and_takes_none_until_it_is_resumed(api, newcomer, endless):
    job = endless()
    wait_for(lambda: newcomer.job(job)["progress"]["fraction"])
    (worker,), (as_others_see_it,) = newcomer.everything("/workers"), api.new_user("onlooker").everything("/workers")
    assert (worker["device"], worker["jobs"]) == ("cpu", [{"id": job["id"], "user": newcomer.name}])
    assert 0 < worker["free_bytes"] < worker["total_bytes"]
    assert (as_others_see_it["busy_slots"], as_others_see_it["jobs"]) == (1, [])
    try:
        assert api.ok("POST", f"/workers/{worker['id']}/drain")["status"] == "drained"
        assert newcomer.reaches(job, "queued")["waiting"]["code"] == "no_worker"
        assert newcomer.everything(f"/jobs/{job['id']}/checkpoints")
        assert api.get("/readyz").json() == {"status": "degraded", "broker": True, "workers": 0}
    finally:
        api.ok("POST", f"/workers/{worker['id']}/resume")
    assert newcomer.reaches(job, "running")["attempt"] == 2
