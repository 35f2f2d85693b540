"""Numbers that are written with units and marks, and the words among them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hypnic.data.columns import transform as transforms
from hypnic.data.columns.coding import dataset_units, filled, from_units, to_units, unseen_cells
from hypnic.data.notation.amounts import read_amounts, spell_amounts
from hypnic.data.readers.formats.text import reader as text_reader
from hypnic.errors import InvalidData, Mismatch
from hypnic.spec.notation import AmountNotation
from tests.data.files import learned, parquet, read, redrawn, table_text

NUMBERS = np.round(np.random.default_rng(0).normal(500, 3000, 300), 2)


def swapped(text, thousands):
    return text.translate(str.maketrans({",": thousands, ".": ","}))


SPELLINGS = {
    "dollars": lambda x: f"-${-x:,.2f}" if x < 0 else f"${x:,.2f}",
    "sign after the dollar": lambda x: f"${x:.2f}",
    "brackets": lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}",
    "trailing minus": lambda x: f"{-x:.2f}-" if x < 0 else f"{x:.2f}",
    "thousands": lambda x: f"{x:,.2f}",
    "percent": lambda x: f"{x:.2f}%",
    "unit": lambda x: f"{x:g} km/h",
    "area": lambda x: f"{x:.2f}m2",
    "swiss": lambda x: f"CHF {x:,.2f}".replace(",", "'"),
    "german": lambda x: swapped(f"{x:,.2f} €", "."),
    "french": lambda x: swapped(f"{x:,.2f}", "\u202f"),
}


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_amounts_are_numbers_and_come_back_in_their_spelling(spell, separator):
    texts = list(map(spell, NUMBERS))
    table = read(table_text(separator, cost=texts, n=[1, 2] * 150))
    assert table.values[:, 0].tolist() == NUMBERS.tolist()

    transform, units = learned(table)
    samples = from_units(transform, units, seed=0)[:, 0].tolist()
    numbers = read_amounts(pa.array(samples), transform.kinds[0].notation)
    assert samples == list(map(spell, numbers))
    for either in samples, texts, NUMBERS.tolist(), [f"{number:.2f}" for number in NUMBERS]:
        np.testing.assert_array_equal(to_units(transform, list(zip(either, [1, 2] * 150, strict=True))), units)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(-(10**13), 10**13).map(lambda number: number / 1000), min_size=1, max_size=5),
    st.builds(
        AmountNotation,
        prefix=st.sampled_from(["", "$", "Rs. "]),
        suffix=st.sampled_from(["", "%", " days", "m2"]),
        thousands=st.sampled_from(["", " ", "'"]),
        decimal=st.sampled_from(".,"),
        decimals=st.sampled_from([None, 0, 2, 4]),
        negative=st.sampled_from(["-$1", "$-1", "($1)", "$(1)", "$1-"]),
    ),
)
def test_every_notation_reads_what_it_spells(numbers, notation):
    assert read_amounts(pa.array(spell_amounts(numbers, notation)), notation).tolist() == numbers


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ('a\n"12,34,567"\n$5\n'.replace("12", "$12"), [1234567, 5]),
        ("a,b\n$4,1\n$6,1\n7,1\n", [4, 6, 7]),
        ("a,b\n4%,1\n6%,1\n0,1\n", [4, 6, 0]),
        ("a,b\n'-4 kg,1\n6 kg,1\n", [-4, 6]),
        ("a;b\n1.200;1,5\n950;2,5\n", [1200, 950]),
        ("a\tb\n$1,200\t1\n$3,400\t2\n", [1200, 3400]),
        ("$4,5 kg\n$6,7 kg\n", [4, 6]),
    ],
)
def test_the_ways_that_people_type_them(text, numbers):
    assert read(text).values[:, 0].tolist() == numbers


@pytest.mark.parametrize(
    "texts",
    [
        [f"Town {number % 40}" for number in range(400)],
        [f"{number % 20}{'ABCDEF'[number % 6]}" for number in range(400)],
        ["1st", "2nd", "3rd", "4th"] * 100,
        ["< 1 year", "1 year", "2 years", "3 years", "4 years", "10+ years"] * 50,
        ["36 months", "60 months"] * 50,
        ["18-24", "25-34", "65+"] * 50,
        [*range(1, 23), "X", "Y"] * 20,
    ],
    ids=lambda texts: str(texts[1]),
)
def test_names_and_codes_with_digits_in_them_stay_categories(texts):
    assert set(read(table_text(a=texts, b=texts)).words[0]) == set(map(str, texts))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"a": [f"{n} kg" for n in range(40)] + [f"{n} lb" for n in range(30)]}, "Line 42, .* '0 lb'.* one unit"),
        ({"a": [f"${n}" for n in range(40)] + [f"€{n}" for n in range(30)]}, "Line 42, .* '€0'"),
        ({"a": [f"{n}%" for n in range(40)] + ["0.5"]}, "Line 42, .* '0.5'"),
        ({"a": [*range(40), "about 12"]}, "Line 42, .* 'about 12'"),
        ({"a": ["kg", *range(40)], "b": ["cm", *range(40)]}, "Line 2"),
        ({"a": [f"{n},{n % 7}" for n in range(40)], "b": ["1,200"] * 40}, "'b', .* decimals or thousands"),
    ],
)
def test_a_cell_that_may_be_another_number_is_refused(columns, cause):
    with pytest.raises(InvalidData, match=cause):
        read(table_text(**columns))


@pytest.mark.parametrize(("decimal", "number"), [(".", 1200), (",", 1.2)])
def test_the_decimal_mark_that_is_given_settles_a_file_that_has_both(decimal, number):
    text = table_text(a=[f"{n},{n % 7}" for n in range(40)], b=["1,200"] * 40, c=["$1.50"] * 40)
    assert read(text, decimal=decimal).values[1].tolist() == [1.1, number, 1.5]


def with_remarks():
    return [*NUMBERS.tolist(), *["unknown"] * 39, "Unknown", *["<0.3"] * 20, *[""] * 10, *["Ann's note"] * 2]


@pytest.mark.parametrize("save", [lambda **columns: table_text(**columns), lambda **c: parquet(pd.DataFrame(c))])
def test_words_among_numbers_are_values_at_their_share(save):
    table = read(save(a=list(map(str, with_remarks())), b=[1, 2] * 186))
    assert transforms.profile(table).maximum == NUMBERS.max()
    assert redrawn(table)[300:, 0].tolist() == ["unknown"] * 40 + ["<0.3"] * 20 + [None] * 10 + ["(other)"] * 2
    assert "Ann" not in learned(table)[0].model_dump_json()


def test_words_and_marks_may_first_come_late_in_a_file(monkeypatch):
    monkeypatch.setattr(text_reader, "CHUNK", 1000)
    table = read(table_text(a=[7.5] * 1000 + ["1,234.5", "unknown"] * 20))
    assert redrawn(table)[-2:, 0].tolist() == ["1,234.5", "unknown"]


def test_a_request_keeps_its_known_cells_and_takes_a_new_word_as_unknown():
    transform, units = learned(read(table_text(a=[f"${n}.50" for n in range(100)] + ["free"] * 20)))
    rows = [["FREE"], ["sold out"], ["$1.005"], [3], ["n/a"]]
    assert unseen_cells(transform, rows).ravel().tolist() == [False, True, False, False, False]
    assert np.isnan(to_units(transform, rows)).all(1).tolist() == [False, True, False, False, True]
    assert filled(transform, rows, units[-5:]).ravel().tolist() == ["free", "sold out", "$1.005", "$3.00", "free"]
    with pytest.raises(InvalidData, match=r"rows\[0\] has '€5' in column 'a', which must be a number"):
        to_units(transform, [["€5"]])


def test_another_data_set_may_have_other_words_but_not_another_unit():
    transform, units = learned(
        read(table_text(a=[f"{n} kg" for n in range(100)] + ["none left", "unknown"] * 20), separator=",")
    )
    other = read(table_text(a=[f"{n} kg" for n in range(100)] + ["unknown"]), separator=",")
    other_units, _, _ = dataset_units(transform, transforms.profile(other), other.values)
    np.testing.assert_array_equal(other_units[-1], units[-1])
    with pytest.raises(Mismatch, match="in lb, and the model in kg"):
        transforms.check_dataset(transform, transforms.profile(read(table_text(a=[f"{n} lb" for n in range(100)]))))


def test_a_weight_is_never_a_word():
    with pytest.raises(InvalidData, match="'unknown'"):
        read(table_text(a=[1] * 51, w=[*range(1, 51), "unknown"]), weight_column="w")
