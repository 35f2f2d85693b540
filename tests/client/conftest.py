import numpy as np
import pandas as pd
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


@pytest.fixture(scope="session")
def people():
    """The tall are in team big, have the marker +/+ and smoke."""
    random = np.random.default_rng(0)
    tall = random.random(400) < 0.5
    return pd.DataFrame(
        {
            "id": [f"{row:05}" for row in range(400)],
            "height": (160 + 25 * tall + random.normal(size=400)).round(1),
            "label": np.where(tall, "big", "small"),
            "marker": np.where(tall, "+/+", "wild"),
            "smokes": tall.astype(int),
            "age": random.integers(20, 70, 400),
        }
    )


@pytest.fixture(scope="session")
def people_model(client, people):
    return client.train(people, hidden=[16], epochs=60, batch_size=20, seed=0)


@pytest.fixture
def relay(admin):
    with Relay(admin.url) as relay:
        yield relay


@pytest.fixture
def relayed(relay, key):
    """The same user as `client`, through the relay."""
    with Client(relay.url, key) as client:
        yield client
