import itertools
from contextlib import ExitStack

import pytest

from tests.deployments import bars, embedded, production
from tests.servers import Redis

LIMITS = {"HYPNIC_MAX_UPLOAD_BYTES": str(2**23), "HYPNIC_MIN_RUN_SECONDS": "1"}

_users = itertools.count()


@pytest.fixture(scope="session", params=["embedded", "production"])
def deployment(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with ExitStack() as stack:
        if request.param == "embedded":
            yield stack.enter_context(embedded(home, **LIMITS))
        else:
            postgres, redis = request.getfixturevalue("postgres"), Redis()
            stack.callback(redis.stop)
            yield stack.enter_context(production(home, postgres, redis, **LIMITS))


@pytest.fixture(scope="session")
def api(deployment):
    """The admin, who owns `dataset` and `trained`."""
    return deployment.api


@pytest.fixture
def newcomer(api):
    """A user who owns nothing yet."""
    return api.new_user(f"user-{next(_users)}")


@pytest.fixture(scope="session")
def dataset(api):
    return api.upload(*bars())


@pytest.fixture(scope="session")
def pretrained(api, dataset):
    return api.train("pretrain", dataset=dataset, hidden=[24, 48], epochs=60, batch_size=20, seed=1)


@pytest.fixture(scope="session")
def trained(api, dataset, pretrained):
    return api.train("wake-sleep", dataset=dataset, model=pretrained["model"], epochs=30, batch_size=20, seed=1)


@pytest.fixture(scope="session")
def model(trained):
    return trained["model"]


@pytest.fixture
def endless(newcomer):
    """Submits jobs that run until they are cancelled, which they are when the test ends."""
    submitted = []

    def submit():
        request = {"dataset": newcomer.upload(*bars()), "hidden": [200], "epochs": 100_000, "batch_size": 1}
        submitted.append(newcomer.submit("pretrain", **request, learning_rate=0.001))
        return submitted[-1]

    yield submit
    for job in reversed(submitted):
        newcomer.post(f"/v1/jobs/{job['id']}/cancel")
