"""A table with a pile, blanks and a rare category, from its upload to its likelihood."""

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from scipy.special import logsumexp

from hypnic.data.columns.coding import dataset_units, log_jacobian
from hypnic.data.columns.transform import profile
from hypnic.model import Model
from tests.data.files import read


def claims(rows=600):
    """Only an open claim has no payout, and a refused one has 0."""
    random = np.random.default_rng(0)
    lines = ["payout,state,office"]
    for row in range(rows):
        line = [",open", "0,refused", f"{random.lognormal(7, 1):.2f},paid"][row % 3]
        lines.append(f"{line},{'Lerwick' if row == 7 else random.choice(['Leeds', 'York'])}")
    return "\n".join(lines)


def upload(api, text):
    return api.ok("POST", "/datasets", files={"file": text.encode()})["id"]


@pytest.fixture(scope="module")
def table(api):
    return upload(api, claims())


@pytest.fixture(scope="module")
def rbm(api, table):
    return api.train("pretrain", dataset=table, hidden=[8], seed=1)["model"]


def assert_learned(api, model):
    rows = api.ok("POST", f"/models/{model}/sample", {"count": 1000, "seed": 0})["rows"]
    states = {None: "open", 0: "refused"}
    assert np.mean([states.get(payout, "paid") == state for payout, state, _ in rows]) > 0.9
    assert np.mean([payout is None for payout, _, _ in rows]) == pytest.approx(1 / 3, abs=0.07)


def test_an_rbm_learns_where_the_blanks_and_the_pile_are(api, rbm):
    assert_learned(api, rbm)


def test_so_does_wake_sleep(api, table):
    assert_learned(api, api.train("wake-sleep", dataset=table, hidden=[8], samples=5, seed=1)["model"])


def test_nothing_about_a_model_names_a_rare_category(api, rbm):
    for path in "", "/weights", "/filters":
        assert b"Leeds" in (content := api.get(f"/v1/models/{rbm}{path}").content)
        assert b"Lerwick" not in content


def test_rows_with_blanks_get_the_likelihood_that_enumeration_gives(api, table, rbm):
    content = api.get(f"/v1/models/{rbm}/weights").content
    transform = Model.from_bytes(content).transform
    tensors = safetensors.numpy.load(content)
    weight, bias, hidden_bias = (tensors[f"layers.0.{name}"] for name in ("weight", "visible_bias", "hidden_bias"))
    hidden = np.array(list(np.ndindex(*[2] * 8)), np.float64)
    groups = np.split(hidden @ weight.T + bias, np.cumsum(transform.groups)[:-1], axis=1)
    log_z = logsumexp(hidden @ hidden_bias + sum(logsumexp(logits, 1) for logits in groups))

    data = read(claims())
    units = dataset_units(transform, profile(data), data.values)[0].astype(np.float64)
    scores = units @ bias + np.logaddexp(0, units @ weight + hidden_bias).sum(1) + log_jacobian(transform, units)
    result = api.train("evaluate", dataset=table, model=rbm, draws=0)["result"]
    assert result["log_likelihood"] == pytest.approx(scores.mean() - log_z, abs=1e-3)


def test_an_unseen_category_refuses_neither_a_call_nor_an_evaluation(api, rbm):
    (row,) = api.ok("POST", f"/models/{rbm}/impute", {"rows": [[None, "appealed", "York"]]})["rows"]
    assert row[0] >= 0
    later = upload(api, claims(60) + "\n5.25,appealed,York")
    assert api.train("evaluate", dataset=later, model=rbm, draws=0)["result"]["rows"] == 61


def test_dates_money_and_rows_without_labels_go_through_training_and_calls(api):
    random = np.random.default_rng(0)
    is_express = np.arange(400) % 2 == 0
    ordered = pd.Timestamp("2023") + pd.to_timedelta(random.integers(0, 500, 400), unit="D")
    orders = pd.DataFrame(
        {
            "ordered": ordered,
            "shipped": ordered + pd.to_timedelta(np.where(is_express, 1, 9), unit="D"),
            "price": [f"${price:,.2f}" for price in random.lognormal(7, 1, 400)],
            "label": np.where(np.arange(400) % 3, None, np.where(is_express, "express", "post")),
        }
    )
    dataset = upload(api, orders.to_csv(index=False, date_format="%d/%m/%Y"))
    model = api.train("pretrain", dataset=dataset, hidden=[8], seed=1)["model"]
    samples = pd.DataFrame(api.ok("POST", f"/models/{model}/sample", {"count": 200, "seed": 0})["rows"])
    days = pd.to_datetime(samples[1], format="%d/%m/%Y") - pd.to_datetime(samples[0], format="%d/%m/%Y")
    assert set(days.dt.days) == {1, 9}
    assert samples[2].str.fullmatch(r"\$\d{1,3}(,\d{3})*\.\d\d").all()

    result = api.train("evaluate", dataset=dataset, model=model)["result"]
    assert (np.sum(result["confusion"]), result["error_rate"] < 0.1) == (orders.label.count(), True)

    row = {"shipped": "2031-03-10", "price": 950}
    ordered, shipped, price = api.ok("POST", f"/models/{model}/impute", {"rows": [row]})["rows"][0].values()
    assert (ordered[2:], shipped, price) == ("/03/2031", "10/03/2031", "$950.00")


def test_an_upload_says_what_is_pooled_and_may_ask_to_keep_it(api):
    lines = ["town,level", *["Leeds,4.5", "York,1.5", "Hull,2.5"] * 4, "Leeds,pending", "Leeds,pending", "Lerwick,3.5"]
    files = {"file": "\n".join(lines).encode()}
    for fields, towns, remarks, note in [
        ({}, ["(other)"], ["(other)"], "under 10 rows hold as '(other)': 'Hull', 'Leeds', 'Lerwick'"),
        ({"min_category_rows": 2}, ["Hull", "Leeds", "York", "(other)"], ["pending"], "'Lerwick' in column 'town'."),
    ]:
        dataset = api.ok("POST", "/datasets", files=files, data=fields)
        assert note in dataset["reading"]["notes"][-1]
        model = api.train("pretrain", dataset=dataset["id"], hidden=[2], epochs=1)["model"]
        town, level = api.ok("GET", f"/models/{model}")["transform"]["kinds"]
        assert (town["values"], level["remarks"]) == (towns, remarks)
