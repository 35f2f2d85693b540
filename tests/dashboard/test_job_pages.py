import re

import numpy as np
from playwright.sync_api import expect

from tests.dashboard.browser import card, pixels, press, sign_in
from tests.deployments import bars, npy


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_from_a_file_to_samples(page, newcomer):
    sign_in(page, newcomer.key, "/datasets")
    images, labels = bars()
    page.get_by_label("Data file").set_input_files(file("bars.npy", npy(images)[:-1]))
    press(page, "Upload")
    expect(page.locator("form").get_by_role("alert")).not_to_be_empty()
    page.get_by_label("Data file").set_input_files(file("bars.npy", npy(images)))
    page.get_by_label("Labels file").set_input_files(file("labels.npy", npy(labels)))
    press(page, "Upload")
    page.get_by_role("link", name="Train a model").click()

    page.get_by_label("Hidden layers").fill("12, 8")
    page.get_by_label("Epochs").fill("3")
    page.get_by_text("More options").click()
    page.get_by_label("Sampler").select_option("pcd")
    page.get_by_label("Momentum").fill("2")
    press(page, "Submit")
    expect(page.locator("form").get_by_role("alert")).to_contain_text("momentum")
    page.get_by_label("Momentum").fill('{"steps": {"1": 0.25}}')
    page.route("**/v1/jobs/pretrain", lambda call: (call.fetch(), call.abort()), times=1)  # the reply is lost
    press(page, "Submit")
    expect(page.locator("form").get_by_role("alert")).to_contain_text("cannot be reached")
    press(page, "Submit")

    expect(card(page, "Reconstruction error")).to_contain_text("layer-2, epoch 3")
    drawn = pixels(card(page, "Free energy").locator("canvas"))
    coloured = ((np.ptp(drawn[..., :3], axis=2) > 80) & (drawn[..., 3] > 100)).any(axis=0)
    assert np.count_nonzero(np.diff(coloured)) == 4  # each stage's lines begin and end
    page.get_by_role("link", name="Open model").click()
    expect(page.get_by_role("img", name="A sample of down")).to_have_count(12)
    (job,) = newcomer.everything("/jobs")
    assert (job["hidden"], job["options"]["sampler"]) == ([12, 8], "pcd")
    assert job["options"]["momentum"] == {"steps": {"1": 0.25}}


def test_the_form_keeps_what_was_entered_and_tells_of_a_job_whose_reply_was_lost(page, newcomer):
    dataset = newcomer.upload(*bars())
    expect(sign_in(page, newcomer.key, "/jobs/new").get_by_label("Data set")).to_have_value("")
    page.get_by_label("Data set").select_option(dataset)
    page.get_by_label("Hidden layers").fill("9")
    page.get_by_text("More options").click()
    page.get_by_label("Device").select_option("cuda")
    for kind in ("Evaluate", "Wake-sleep"):
        page.get_by_role("radio", name=kind).check()
        expect(page.get_by_label("Device")).to_have_value("cuda")

    page.route("**/v1/jobs/wake-sleep", lambda call: (call.fetch(), call.abort()), times=1)
    problem = page.locator("form").get_by_role("alert")
    press(page, "Submit")
    expect(problem).to_contain_text("cannot be reached")
    page.get_by_label("Epochs").fill("7")
    press(page, "Submit")
    (first,) = newcomer.everything("/jobs")
    expect(problem.get_by_role("link")).to_have_attribute("href", f"#/jobs/{first['id']}")
    press(page, "Submit")
    expect(page.get_by_role("heading", level=1)).to_have_text("Wake-sleep 9")
    assert [job["options"]["epochs"] == 7 for job in newcomer.everything("/jobs")] == [True, False]


def test_a_running_job_is_followed_through_an_outage_paused_resumed_and_cancelled(page, newcomer):
    job = newcomer.submit("pretrain", dataset=newcomer.upload(*bars()), hidden=[8], epochs=100_000, batch_size=1)
    sign_in(page, newcomer.key)
    expect(card(page, "Workers")).to_contain_text("1 of 1 slot")
    expect(card(page, "Shares").get_by_role("row", name=newcomer.name)).to_be_visible()
    page.get_by_role("link", name="Pretrain 8").click()

    place, status = card(page, "Free energy").locator(".place"), page.locator(".header .badge")
    before = place.inner_text()
    page.route("**/checkpoints?*", lambda call: call.fulfill(body='{"data": ['))  # cut off
    expect(page.locator("#notice")).to_contain_text("cannot be reached")
    page.unroute_all()
    expect(page.locator("#notice")).to_be_empty()
    expect(place).not_to_have_text(before)

    page.get_by_role("button", name="Pause").press("Enter")
    expect(status).to_have_text("paused")
    expect(place).to_have_text(f"layer-1, epoch {len(newcomer.everything('/jobs/' + job['id'] + '/metrics')):,}")
    expect(page.get_by_role("button", name="Resume")).to_be_focused()
    page.keyboard.press("Enter")
    expect(status).to_have_text("running")
    press(page, "Cancel job")
    press(page, "Go back")
    assert newcomer.job(job)["stop"] is None
    press(page, "Cancel job")
    press(page.get_by_role("dialog"), "Cancel job")
    expect(status).to_have_text("cancelled")
    expect(page.locator(".header :focus")).to_have_count(1)

    press(page, "Make a model")
    expect(page.get_by_role("heading", level=1)).to_have_text("RBM 16-8")


def test_the_keyboard_reads_a_curves_values(page, api, pictures):
    second = api.everything(f"/jobs/{pictures['id']}/metrics")[1]
    curve = card(sign_in(page, api.key, f"/jobs/{pictures['id']}"), "Free energy")
    expect(curve.locator("canvas")).to_be_visible()
    for key in ("Home", "ArrowRight"):
        curve.get_by_role("img").press(key)
    expect(curve.locator(".place")).to_have_text("layer-1, epoch 2")
    shown = [float(text) for text in curve.locator("strong").all_inner_texts()]
    assert shown == [float(f"{second[part]['free_energy']:.4g}") for part in ("training", "validation")]


def test_a_long_list_turns_pages_and_a_job_is_deleted(page, newcomer):
    request = {"dataset": newcomer.upload(*bars()), "device": "cuda"}
    jobs = [newcomer.submit("pretrain", hidden=[size], **request) for size in range(1, 52)]
    newcomer.ok("POST", f"/jobs/{jobs[0]['id']}/cancel")
    expect(sign_in(page, newcomer.key, "/jobs").get_by_text(re.compile("No worker can run this"))).to_have_count(50)
    press(page, "Older")
    page.get_by_role("link", name="Pretrain 1", exact=True).click()
    press(page, "Delete")
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.go_forward()
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Jobs")
    page.goto(f"/#/jobs/{jobs[0]['id']}")
    expect(page.get_by_text("You have no job with the id")).to_be_visible()


def test_the_admin_drains_and_resumes_a_worker(page, server):
    workers = card(sign_in(page, server.api.key), "Workers")
    for button, status in ("Drain", "drained"), ("Resume", "ready"):
        press(workers, button)
        expect(workers.locator(".badge")).to_have_text(status)
        assert [worker["status"] for worker in server.api.everything("/workers")] == [status]


def test_an_evaluation_shows_its_scores_beside_their_baselines(page, api, table):
    job = api.train("evaluate", dataset=table["dataset"], model=table["model"], target="height", draws=100)
    sign_in(page, api.key, f"/jobs/{job['id']}")
    detection = job["result"]["table"]["detection"]

    line = card(page, "The table's samples").get_by_role("row", name="Detection").get_by_role("cell")
    expect(line).to_have_text(["Detection", *(f"{value:.3f}" for value in detection.values())])
    expect(card(page, "The table's samples")).to_contain_text("Efficacy: R² of height")
    expect(card(page, "By column").get_by_role("row")).to_have_count(5)
    expect(card(page, "Labels")).to_contain_text("always guessing dwarf, whose error rate is 33.3%")
