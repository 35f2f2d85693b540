import numpy as np
import pytest
import safetensors.numpy
from playwright.sync_api import expect

from tests.dashboard.browser import MARKUP, card, pixels, press, sign_in
from tests.servers import wait_for


def shades(picture):
    return pixels(picture)[..., 0].ravel()


def test_a_drawing_by_pointer_or_keyboard_is_reconstructed_and_classified(page, api, pictures):
    draw = card(sign_in(page, api.key, f"/models/{pictures['model']}"), "Draw")
    pad, verdict = draw.get_by_role("application"), draw.get_by_role("status")
    for key in ["ArrowUp", "ArrowUp", "Space", "ArrowDown", "ArrowDown", "ArrowDown", "Space"]:
        pad.press(key)
    drawn = shades(draw.get_by_role("img", name="Your drawing"))
    assert drawn.tolist() == [0, 0, 255, 0] * 4
    expect(verdict).to_contain_text("Classified as down")
    (again,) = api.ok("POST", f"/models/{pictures['model']}/reconstruct", {"rows": [drawn.tolist()]})["rows"]
    wait_for(lambda: np.allclose(shades(draw.get_by_role("img", name="Its reconstruction")), again, atol=1))

    pad.press("Delete")
    expect(verdict).to_be_empty()
    side = pad.bounding_box()["width"]
    pad.drag_to(pad, source_position={"x": 2, "y": side / 8}, target_position={"x": side - 2, "y": side / 8})
    expect(verdict).to_contain_text("Classified as across")


def test_filters_show_the_exported_weights(page, api, pictures):
    sign_in(page, api.key, f"/models/{pictures['model']}")
    with page.expect_download() as download:
        press(page, "Download")
    weights = safetensors.numpy.load_file(download.value.path())["layers.0.weight"][:, 6]
    shown = shades(page.get_by_role("img", name="The weights of hidden unit 7", exact=True))
    assert shown == pytest.approx(127.5 + 127.5 * weights / abs(weights).max(), abs=1)


def test_a_model_of_a_table_shows_tables_and_answers_for_a_partly_filled_row(page, api, table):
    sign_in(page, api.key, f"/models/{table['model']}")
    samples, row = card(page, "Samples"), card(page, "Try a row")
    expect(samples.get_by_role("columnheader")).to_have_text(["Label", "height", f"{MARKUP} build", "tall"])
    expect(samples.get_by_role("cell", name=f"{MARKUP} giant")).to_have_count(5)
    expect(card(page, "Filters")).to_contain_text(f"{MARKUP} build = {MARKUP} large")
    expect(page.locator("canvas")).to_have_count(0)

    row.get_by_label("height").fill("190")
    row.get_by_label("build").select_option(label=f"{MARKUP} large")
    expect(row.get_by_role("status")).to_contain_text(f"Classified as {MARKUP} giant")
    expect(row.get_by_role("row", name="tall").get_by_role("cell").last).to_have_text("yes")
    press(row, "Clear")
    press(row, "Use a sample")
    expect(row.get_by_label("height")).not_to_be_empty()
    expect(row.get_by_role("status")).to_contain_text("Classified as")


def test_only_its_owner_is_offered_changes_to_a_shared_model(page, api, newcomer, pictures):
    path = f"/models/{pictures['model']}"
    press(sign_in(page, api.key, path), "Share")
    expect(page.locator(".header").get_by_text("shared")).to_be_visible()
    page.reload()
    expect(page.locator(".header button")).to_have_text(["Download", "Stop sharing", "Delete"])
    press(page, "Sign out")
    expect(sign_in(page, newcomer.key, path).locator(".header button")).to_have_text(["Download"])
    api.ok("PATCH", path, {"shared": False})
