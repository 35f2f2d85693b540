from playwright.sync_api import expect

from tests.dashboard.browser import MARKUP, card, sign_in


def test_every_page_fits_a_phone_and_shows_markup_as_text(page, api, pictures, table):
    evaluation = api.train("evaluate", dataset=table["dataset"], model=table["model"])
    with_markup = ["/datasets", "/jobs/new", f"/datasets/{table['dataset']}", f"/models/{table['model']}"]
    with_markup += [f"/jobs/{job['id']}" for job in (table, evaluation)]
    page.set_viewport_size({"width": 340, "height": 700})
    sign_in(page, api.key)
    for path in ["/jobs", "/", "/models", f"/models/{pictures['model']}", *with_markup]:
        title = page.query_selector("h1")
        page.goto(f"/#{path}")
        title.wait_for_element_state("hidden")
        expect(page.get_by_text("Loading…")).to_have_count(0)
        expect(page.get_by_role("heading", level=1)).to_be_focused()
        assert page.locator(".alone, .problem:not(:empty), main img, main b").all_inner_texts() == [], path
        assert (MARKUP in page.locator("main").text_content()) == (path in with_markup), path
        assert page.evaluate("document.documentElement.scrollWidth") == 340, path
    page.goto(f"/#/models/{pictures['model']}")
    assert card(page, "Draw").bounding_box()["y"] < card(page, "Samples").bounding_box()["y"]


def test_a_models_address_may_be_its_alias_and_a_wrong_address_leads_home(page, api, pictures):
    api.ok("PUT", "/aliases/bars@live", {"model": pictures["model"]})
    expect(sign_in(page, api.key, "/models/bars@live").locator(".header")).to_contain_text(pictures["model"])
    page.goto("/#/nothing")
    page.get_by_role("link", name="Go to the queue").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Queue")


def test_the_colours_follow_the_systems(page):
    page.goto("/")
    for scheme, background in ("light", "rgb(246, 246, 249)"), ("dark", "rgb(16, 17, 22)"):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", background)
