import pytest

from hypnic import Client
from hypnic.client import connection
from tests.client.relay import Relay
from tests.deployments import bars


@pytest.fixture(autouse=True)
def no_other_server(monkeypatch, tmp_path):
    monkeypatch.delenv("HYPNIC_URL", raising=False)
    monkeypatch.delenv("HYPNIC_API_KEY", raising=False)
    monkeypatch.setenv("HYPNIC_HOME", str(tmp_path))
    monkeypatch.setattr(connection, "FIRST_PAUSE_SECONDS", 0.001)


@pytest.fixture(scope="session")
def admin(server):
    with Client(home=server.home) as client:
        yield client


@pytest.fixture(scope="session")
def key(admin):
    return admin.keys.create("python").key


@pytest.fixture(scope="session")
def client(admin, key):
    with Client(admin.url, key) as client:
        yield client


@pytest.fixture(scope="session")
def dataset(client):
    return client.datasets.upload(*bars())


@pytest.fixture(scope="session")
def model(client, dataset):
    return client.train(dataset, hidden=[24, 48], epochs=60, batch_size=20, seed=1, wake_sleep={"epochs": 20})


@pytest.fixture
def relay(admin):
    with Relay(admin.url) as relay:
        yield relay


@pytest.fixture
def relayed(relay, key):
    """The same user as `client`, through the relay."""
    with Client(relay.url, key) as client:
        yield client
