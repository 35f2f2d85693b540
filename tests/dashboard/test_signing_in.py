import httpx2
import pytest
from playwright.sync_api import Error, expect

from tests.dashboard.browser import press, sign_in


def test_a_key_that_cannot_open_the_dashboard_is_explained(page, server):
    page.goto("/")
    for key, cause in [
        ("hypnic_guess", "not known here"),
        ("pässword", "not an API key"),
        (server.api.new_user("program", scope="serve").key, "serve-only"),
    ]:
        page.get_by_label("API key").fill(key)
        press(page, "Sign in")
        expect(page.locator("form").get_by_role("alert")).to_contain_text(cause)


def test_the_key_is_sent_in_a_header_alone_and_is_not_kept(page, server, newcomer):
    sent = []
    page.on("request", lambda request: sent.append(request.url + (request.post_data or "")))
    sign_in(page, newcomer.key, "/jobs").reload()
    expect(page.get_by_text("You have no jobs yet.")).to_be_visible()
    assert newcomer.key not in "".join([*sent, page.url, page.content(), server.log.read_text()])
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    # So a request that another site makes the browser send is no one's.
    assert page.evaluate("fetch('v1/me', {credentials: 'include'}).then((reply) => reply.status)") == 401


def test_tabs_sign_in_and_out_together(page, newcomer):
    other = sign_in(page, newcomer.key).context.new_page()
    other.goto("/#/models")
    expect(other.get_by_role("heading", level=1)).to_have_text("Models")
    press(other, "Sign out")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
    assert page.evaluate("sessionStorage.length") == 0


def test_a_revoked_key_is_signed_out(page, server, newcomer):
    sign_in(page, newcomer.key)
    server.api.ok("DELETE", f"/users/{newcomer.name}/keys")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")


def test_the_browser_is_told_to_parse_no_string_as_markup(page):
    assert "frame-ancestors 'none'" in page.goto("/").headers["content-security-policy"]
    with pytest.raises(Error, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>bold</b>'")


@pytest.mark.parametrize("path", ["%2e%2e/app.py", "%2fapp.py", "parts", "%00", "x" * 300], ids=range(5))
def test_only_the_dashboards_own_files_are_served(api, path):
    assert httpx2.get(f"{api.base_url}/dashboard/{path}", trust_env=False).status_code == 404
