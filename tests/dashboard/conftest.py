import itertools

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import chromium, new_context
from tests.deployments import bars

expect.set_options(timeout=30_000)

_users = itertools.count()


@pytest.fixture(scope="session")
def api(server):
    """The user who owns `pictures` and `table`."""
    return server.api.new_user("viewer")


@pytest.fixture
def newcomer(server):
    """A user who owns nothing yet, and whose jobs are cancelled when the test ends."""
    api = server.api.new_user(f"viewer-{next(_users)}")
    yield api
    for job in api.get("/v1/queue").json().get("jobs", []):  # or their key has been revoked
        api.post(f"/v1/jobs/{job['id']}/cancel")


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which other folders' tests must not meet
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, api):
    """The test fails if a script throws, the page's policy blocks something, or anything is asked of another host."""
    faults = []
    with new_context(browser, api) as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        context.on("request", lambda sent: str(api.base_url) not in sent.url and faults.append(sent.url))
        yield context.new_page()
    assert faults == []


@pytest.fixture(scope="session")
def pictures(api):
    """A job on 4 × 4 pictures of bars, which are labelled "across" or "down"."""
    return api.train("pretrain", dataset=api.upload(*bars()), hidden=[48], epochs=150, batch_size=20, seed=1)
