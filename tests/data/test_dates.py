"""Dates and times: reading them, learning them as parts, and spelling them again."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from hypnic.data.columns import transform as transforms
from hypnic.data.columns.coding import filled, from_units, to_units, unit_meanings
from hypnic.data.readers.formats.text import reader as text_reader
from hypnic.data.readers.request import read_file
from hypnic.errors import InvalidData, Mismatch
from hypnic.spec.transform import Transform
from tests.data.files import learned, parquet, read, redrawn, table_text, xlsx

RANDOM = np.random.default_rng(0)
START = datetime(2021, 1, 1)
MOMENTS = [START + timedelta(minutes=int(minutes)) for minutes in RANDOM.integers(0, 10**6, 400)]
GAPS = RANDOM.integers(0, 15, 400).tolist()
PATTERNS = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%-m/%-d/%y",
    "%d.%m.%Y %H:%M",
    "%Y/%m/%d",
    "%Y%m%d",
    "%-d %b %Y",
    "%B %-d, %Y",
    "%d-%^b-%y",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%Y-%m-%dT%H:%M:%S.000Z",
    "%Y-%m-%d %H:%M:%S+05:30",
    "%-m/%-d/%Y %-I:%M %p",
    "%Y年%-m月%-d日",
    "%Y-%m",
    "%b %Y",
    "%H:%M",
]


def seconds(moments):
    return [(moment - datetime(1970, 1, 1)).total_seconds() for moment in moments]


def parsed(texts, pattern="%Y-%m-%d"):
    return [datetime.strptime(text, pattern.replace("%-", "%").replace("%^", "%")) for text in texts]


def orders(**others):
    ordered = [moment.date() for moment in MOMENTS]
    shipped = [day + timedelta(gap) for day, gap in zip(ordered, GAPS, strict=True)]
    return {"shipped": shipped, "ordered": ordered} | others


def shuffled_groups(transform, units):
    """Units whose groups have nothing to do with each other, as from a network that has learned only their shares."""
    groups = np.split(units, np.cumsum(transform.groups)[:-1], axis=1)
    return np.hstack([np.random.default_rng(seed).permutation(group) for seed, group in enumerate(groups)])


@pytest.mark.parametrize("pattern", PATTERNS)
def test_dates_are_read_and_come_back_in_their_spelling(pattern):
    texts = [moment.strftime(pattern) for moment in MOMENTS]
    table = read(table_text(at=texts, n=[1, 2] * 200))
    expected = [moment.replace(year=1970) if moment.year == 1900 else moment for moment in parsed(texts, pattern)]
    assert table.values[:, 0].tolist() == seconds(expected)

    samples = redrawn(table)[:, 0].tolist()
    assert samples == [moment.strftime(pattern) for moment in parsed(samples, pattern)]
    assert np.corrcoef(seconds(parsed(samples, pattern)), seconds(expected))[0, 1] > 0.97
    transform, units = learned(table)
    np.testing.assert_array_equal(to_units(transform, list(zip(texts, [1, 2] * 200, strict=True))), units)


@pytest.mark.parametrize(
    "save",
    [
        lambda columns: xlsx(one=[list(columns), *zip(*columns.values(), strict=True)]),
        lambda columns: parquet(pd.DataFrame(columns)),
        lambda columns: parquet(pd.DataFrame(columns).astype(str)),
    ],
    ids=["xlsx", "parquet", "parquet text"],
)
def test_every_format_gives_the_dates_of_the_csv(save):
    columns = orders(at=MOMENTS, time=[moment.time() for moment in MOMENTS])
    table = read(save(columns))
    clean = read(table_text(**columns))
    assert (table.values.tolist(), table.notations) == (clean.values.tolist(), clean.notations)
    transform, units = learned(clean)
    np.testing.assert_array_equal(to_units(transform, read_file(transform, save(columns), max_cells=10**4).rows), units)


def test_times_in_several_zones_keep_their_instants():
    table = read(table_text(at=["2024-01-01T12:00+01:00", "2024-01-02T12:00+01:00", "2024-07-01T12:00+02:00"]))
    assert table.values[2, 0] == seconds([datetime(2024, 7, 1, 11)])[0]
    in_parquet = read(parquet(pd.DataFrame({"at": [moment.replace(tzinfo=UTC) for moment in MOMENTS]})))
    assert in_parquet.values[:, 0].tolist() == seconds(MOMENTS)


def test_a_day_that_cannot_be_told_from_its_month_is_refused_until_the_order_is_given():
    text = table_text(at=["01/02/2024", "03/04/2024"], n=[1, 2])
    with pytest.raises(InvalidData, match=r"'at', the day and the month of .*'01/02/2024'.* `date_order`: dmy .* mdy"):
        read(text)
    assert read(text, date_order="dmy").values[0, 0] == seconds([datetime(2024, 2, 1)])[0]
    assert read(text, date_order="mdy").values[0, 0] == seconds([datetime(2024, 1, 2)])[0]
    with pytest.raises(InvalidData, match="ymd for the year first"):
        read(table_text(at=[moment.strftime("%y-%m-%d") for moment in MOMENTS]))


@pytest.mark.parametrize("column", ["at", "other"])
def test_one_late_cell_in_any_column_settles_the_order(monkeypatch, column):
    monkeypatch.setattr(text_reader, "CHUNK", 1000)
    columns = {"at": ["01/02/2024"] * 500, "other": ["03/04/2024"] * 500}
    columns[column][-1] = "01/13/2024"
    assert read(table_text(**columns)).values[0].tolist() == seconds([datetime(2024, 1, 2), datetime(2024, 3, 4)])


@pytest.mark.parametrize("slip", ["02/13/2024", "30/02/2024", "2024", "45321"])
def test_a_cell_that_is_no_date_like_the_others_is_refused(slip):
    with pytest.raises(InvalidData, match=f"Line 402, column 0 .* has '{slip}', which is not a date"):
        read(table_text(at=[*(moment.strftime("%d/%m/%Y") for moment in MOMENTS), slip]))


def test_a_first_row_of_dates_is_no_header():
    assert read("2024-01-31,x\n2024-02-01,y\n").column_names is None


def test_days_of_the_week_and_hours_of_the_day_are_kept():
    office = [each.replace(hour=9 + each.hour % 8, minute=each.minute // 15 * 15) for each in MOMENTS]
    office = [moment for moment in office if moment.weekday() < 5]
    table = read(table_text(at=office))
    samples = parsed(redrawn(table)[:, 0], "%Y-%m-%d %H:%M:%S")
    assert [sample.weekday() for sample in samples] == [moment.weekday() for moment in office]
    assert all(9 <= sample.hour < 17 and sample.minute % 15 == 0 for sample in samples)
    assert np.corrcoef([sample.hour for sample in samples], [moment.hour for moment in office])[0, 1] > 0.9
    transform, _ = learned(table)
    assert len(unit_meanings(transform)) == transform.units


def test_the_ends_of_months_stay_so():
    samples = parsed(redrawn(read(table_text(at=pd.date_range("2000", periods=200, freq="ME").date)))[:, 0])
    assert {(sample + timedelta(1)).day for sample in samples} == {1}


def test_a_date_that_follows_another_does_so_whatever_the_network_draws():
    transform, units = learned(read(table_text(**orders())))
    shipped, ordered = map(parsed, from_units(transform, shuffled_groups(transform, units), seed=0).T)
    assert {(later - earlier).days for later, earlier in zip(shipped, ordered, strict=True)} == set(GAPS)


def test_the_end_of_a_trip_follows_its_start_by_minutes():
    ends = [moment + timedelta(minutes=gap) for moment, gap in zip(MOMENTS, GAPS, strict=True)]
    transform, units = learned(read(table_text(start=MOMENTS, end=ends)))
    samples = from_units(transform, shuffled_groups(transform, units), seed=0)
    starts, ends = (parsed(column, "%Y-%m-%d %H:%M:%S") for column in samples.T)
    assert {(end - start) / timedelta(minutes=1) for start, end in zip(starts, ends, strict=True)} == set(GAPS)


def test_a_recent_date_stays_recent_after_one_that_is_spread_over_years():
    joined = [moment.date() for moment in MOMENTS]
    seen = [max(day, date(2022, 11, 1) + timedelta(gap)) for day, gap in zip(joined, GAPS, strict=True)]
    transform, units = learned(read(table_text(joined=joined, seen=seen)))
    samples = from_units(transform, shuffled_groups(transform, units), seed=0)
    assert all("2022-11-01" <= later < "2022-12" and earlier <= later for earlier, later in samples)


def test_blanks_and_words_stand_in_either_column():
    columns = orders()
    columns["ordered"][:20] = [""] * 20
    columns["shipped"][20:60] = ["", "pending"] * 20
    transform, units = learned(read(table_text(**columns)))
    assert transform.kinds[0].is_distance
    units[:20] = np.nan_to_num(units[:20]) + np.isnan(units[:20]) * units[100:120]  # their distances are unknown
    samples = from_units(transform, units, seed=0)
    assert samples[20:60, 0].tolist() == [None, "pending"] * 20
    assert (samples[:20, 1].tolist(), len(set(parsed(samples[:20, 0]))) > 10) == ([None] * 20, True)


@pytest.mark.parametrize("seed", [None, 0])
def test_a_missing_date_is_filled_at_its_distance_from_the_known_one(seed):
    transform, units = learned(read(table_text(**orders())))
    rows = filled(transform, [["2030-05-20", None], [None, date(2030, 5, 1)]] * 200, units, seed)
    shipped, ordered = map(parsed, rows.T)
    assert (set(rows[::2, 0]), set(rows[1::2, 1])) == ({"2030-05-20"}, {"2030-05-01"})
    assert all(0 <= (later - earlier).days <= 14 for later, earlier in zip(shipped, ordered, strict=True))


def test_samples_are_the_same_however_they_are_split():
    transform, units = learned(read(table_text(**orders(at=MOMENTS))))
    halves = [from_units(transform, units[:150], 1), from_units(transform, units[150:], 1, first_row=150)]
    assert np.vstack(halves).tolist() == from_units(transform, units, 1).tolist()


def test_dates_are_not_taken_for_numbers_nor_numbers_for_dates():
    transform, _ = learned(read(table_text(at=MOMENTS)))
    with pytest.raises(InvalidData, match="'45321' in column 'at', which must be a date"):
        to_units(transform, [[45321]])
    with pytest.raises(Mismatch, match="takes dates"):
        transforms.check_dataset(transform, transforms.profile(read(table_text(at=GAPS))))
    with pytest.raises(InvalidData, match="holds dates, so it cannot be gaussian"):
        read(table_text(at=MOMENTS), kinds=["at:gaussian"])
    with pytest.raises(InvalidData, match="holds no dates"):
        transforms.profile(read(table_text(at=GAPS), kinds=["at:date"]))


@pytest.mark.parametrize("follows", [0, 7])
def test_a_model_whose_date_follows_itself_or_nothing_is_refused(follows):
    description = learned(read(table_text(**orders())))[0].model_dump()
    description["kinds"][0]["follows"] = follows
    with pytest.raises(ValidationError):
        Transform.model_validate(description)
