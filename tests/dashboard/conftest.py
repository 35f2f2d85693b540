import itertools

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import MARKUP, chromium, new_context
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


@pytest.fixture(scope="session")
def table(api):
    """A job on mixed columns, with markup in the file's name, a column's name, a category and a label."""
    random = np.random.default_rng(0)
    kinds = [f"{MARKUP} large,yes,{MARKUP} giant", "small,no,dwarf", "middling,no,dwarf"]
    lines = [f"{(190 if row % 3 == 0 else 120) + random.normal():.1f},{kinds[row % 3]}" for row in range(300)]
    content = "\n".join([f"height,{MARKUP} build,tall,folk", *lines]).encode()
    dataset = api.ok("POST", "/datasets", files={"file": (f"{MARKUP}.csv", content)}, data={"label_column": "folk"})
    return api.train("pretrain", dataset=dataset["id"], hidden=[8], epochs=60, batch_size=20, seed=1)
