import io
import re

import numpy as np
import pandas as pd
import pytest

from tests.deployments import bars


@pytest.fixture
def frame(people):
    rows = people[:6].set_index(pd.Index(list("fedcba"), name="who"))
    rows = rows.astype({"marker": pd.CategoricalDtype(["wild", "+/+"], ordered=True), "age": "Int16", "smokes": bool})
    rows["seen"] = pd.date_range("2024-01-01", periods=6, tz="Europe/Oslo")
    rows[7] = np.arange(6, dtype=np.uint8)
    return rows


def test_samples_have_the_dtypes_of_the_training_data(people_model, people):
    samples = people_model.frames.sample(5)
    pd.testing.assert_series_equal(samples.dtypes, people[list(samples)].dtypes)


def test_an_imputed_frame_keeps_its_index_names_and_dtypes(people_model, frame):
    gappy = frame.copy()
    gappy.loc["f", "marker"] = None
    gappy.loc["e", "age"] = None
    filled = people_model.frames.impute(gappy)
    frame.loc["e", "age"] = filled.age["e"]
    pd.testing.assert_frame_equal(filled, frame)


def test_a_value_that_the_dtype_cannot_hold_widens_it(people_model, frame):
    assert people_model.frames.reconstruct(frame).smokes.between(0, 1, "neither").any()
    frame["marker"] = pd.Categorical([None] * 6, ["other"])
    assert set(people_model.frames.impute(frame).marker) == {"wild", "+/+"}


def test_answers_stand_beside_the_frame(people_model, frame):
    classified = people_model.frames.classify(frame)
    pd.testing.assert_frame_equal(classified[list(frame)], frame, check_column_type=False)
    assert classified.predicted_label.tolist() == frame.label.tolist()
    np.testing.assert_array_equal(classified[["big", "small"]], people_model.classify(frame).probabilities, strict=True)
    np.testing.assert_array_equal(people_model.frames.score(frame).free_energy, people_model.score(frame), strict=True)
    codes = people_model.frames.encode(frame)
    assert (codes.shape, list(codes.index)) == ((6, 16), list(frame.index))


def test_records_and_arrays_are_answered_with_frames_too(people_model, model):
    assert people_model.frames.impute({"height": 185.0}).marker.tolist() == ["+/+"]
    images = bars(3)[0].reshape(3, 16)
    np.testing.assert_array_equal(model.frames.reconstruct(images), model.reconstruct(images))
    assert list(model.frames.reconstruct(pd.DataFrame(images))) == list(range(16))


def test_dates_and_money_come_back_as_they_were_given(client):
    random = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, 200), "D")
    orders = pd.DataFrame({"day": days, "price": [f"${price:,.2f}" for price in random.uniform(900, 2000, 200)]})
    model = client.train(orders, hidden=[4], epochs=1)
    samples = model.frames.sample(5)
    assert (samples.day.dt.year == 2024).all()
    assert samples.price.str.fullmatch(r"\$[\d,]+\.\d\d").all()

    filled = model.frames.impute(orders[:2].mask(np.eye(2, dtype=bool)))
    assert (filled.day.dtype, filled.day[0].year) == (orders.day.dtype, 2024)
    assert (filled.day[1], filled.price[0]) == (orders.day[1], orders.price[0])
    text = 'day,price\n2024-02-03,\n,"$1,000.5"\n'
    assert model.frames.impute(io.StringIO(text)).day[0] == pd.Timestamp("2024-02-03")
    lines = model.render("impute", "csv", io.StringIO(text)).content.decode()
    assert re.fullmatch(r'day,price\r\n2024-02-03,"?\$[\d,.]+"?\r\n2024-\d\d-\d\d,"\$1,000.5"\r\n', lines)
