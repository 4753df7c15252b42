"""A table reads the same however it was saved."""

import csv
import io
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulator
from simulator import InputError, read
from simulator._utils.output import write_table
from tests.helpers import write

ROWS = [
    ("Zoë", "rain", 0.7, "2024-01-13 09:30", 1),
    ("O'Neil; Jo", "rain", 0.01, "2024-01-02 00:00", 1),
    ("Zoë", "snow, heavy", 0.25, "2024-02-01 18:00", 0),
    ("007", "snow, heavy", 1.0, "2024-02-03 07:15", 0),
    ("7", "hail", 0.5, "2024-03-04 12:00", None),
]
HEADER = ["forecaster", "question", "probability", "time", "outcome"]
CLEAN = pd.DataFrame(ROWS, columns=HEADER)
PROBABILITIES = [
    str,
    lambda p: str(p).replace(".", ","),
    lambda p: f"{100 * p:.0f}",
    lambda p: f"{p:.0%}",
    lambda p: f"{100 * p:.1f} %",
]
TIMES = [
    *(
        lambda t, form=form: t.strftime(form)
        for form in (
            "%Y-%m-%dT%H:%M:%SZ",
            "%m/%d/%y %H:%M",
            "%d/%m/%Y %H:%M",
            "%d.%m.%Y %H:%M",
            "%b %d, %Y %I:%M %p",
            "%Y/%m/%d %H:%M",
        )
    ),
    lambda t: (t + pd.Timedelta(hours=2)).strftime("%Y-%m-%d %H:%M:%S+02:00"),
    lambda t: (t - pd.Timedelta(hours=5)).strftime("%d %B %Y %H:%M EST"),
    lambda t: (t + pd.Timedelta(hours=1)).strftime("%Y/%m/%d %I:%M:%S %p GMT+1"),
    lambda t: str(int(t.timestamp())),
]


@cache
def clean():
    return read(CLEAN)


def assert_same(one, other):
    for name, table in one.tables().items():
        pd.testing.assert_frame_equal(table, other.tables()[name])


def test_the_clean_table_means_what_it_says():
    forecasts = clean().forecasts
    assert sorted(zip(forecasts["forecaster"], forecasts["probability"], strict=True)) == sorted(
        (row[0], row[2]) for row in ROWS
    )
    assert clean().questions["outcome"].fillna("open").tolist() == ["open", "yes", "no"]


@given(
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    case=st.sampled_from([str.upper, str.title, lambda name: f" {name} "]),
    probability=st.sampled_from(PROBABILITIES),
    time=st.sampled_from(TIMES),
    words=st.sampled_from([("0", "1", ""), ("No", "YES", "NA"), ("false", "True", "null")]),
    above=st.sampled_from([[], [["My forecasts"], []], [["Exported", "today", "", "", ""]]]),
    gap=st.sampled_from([[], [[]], [[""] * 5]]),
    rows=st.permutations(ROWS),
    columns=st.permutations(range(5)),
)
def test_text_in_any_dialect(separator, encoding, ending, case, probability, time, words, above, gap, rows, columns):
    body = [
        [f"{who} ", what, probability(p), time(pd.Timestamp(t)), words[2 if y is None else y]]
        for who, what, p, t, y in rows
    ]
    table = [[row[column] for column in columns] for row in [list(map(case, HEADER)), *body]]
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=ending).writerows(
        [*above, *table[:3], *gap, *table[3:], *gap]
    )
    Path("f.csv").write_bytes(text.getvalue().encode(encoding))
    assert_same(read("f.csv"), clean())


def test_rows_of_any_length_keep_their_places():
    lines = ["Title", "forecaster,question,probability,note", 'a,q,0.1,"two\nlines"', "b,q,0.2", "", "c,q,0.3,x,,"]
    assert read(write("f.csv", "\n".join(lines))).forecasts["probability"].tolist() == [0.1, 0.2, 0.3]
    with pytest.raises(InputError, match="row 7, column 'probability'"):
        read(write("f.csv", "\n".join([*lines, "d,q,lots", "e,q,0.5,x"])))


def test_one_overlong_row_cannot_fill_the_memory():
    text = "forecaster,question,probability\n" + "a,q,0.5\n" * 3000 + "b,q" + ",0.5" * 40_000
    with pytest.raises(InputError, match="row 3002: far more cells"):
        read(write("f.csv", text))


def test_a_space_may_stand_before_a_quote():
    text = 'forecaster, question, probability\n"Li, ""Jo""",  "rain, heavy", "0,5"'
    forecasts = read(write("f.csv", text)).forecasts
    assert forecasts[HEADER[:3]].to_numpy().tolist() == [['Li, "Jo"', "rain, heavy", 0.5]]


@pytest.mark.parametrize("row", ['b,q,0.2,"sure', '"b,q,0.2,sure'])
def test_a_quote_that_is_never_closed_stops_the_reading(row):
    with pytest.raises(InputError, match="row 3: a stray quote"):
        read(write("f.csv", f"forecaster,question,probability,note\na,q,0.1,x\n{row}\nc,q,0.3"))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "jsonl"])
def test_every_format(suffix):
    write_table(Path(f"f.{suffix}"), CLEAN.assign(time=pd.to_datetime(CLEAN["time"])))
    assert_same(read(f"f.{suffix}"), clean())


def test_a_workbook_with_a_title_and_several_sheets():
    with pd.ExcelWriter("f.xlsx") as book:
        CLEAN.head(2).to_excel(book, sheet_name="Pilot", index=False)
        CLEAN.to_excel(book, sheet_name="Main", index=False, startrow=3, startcol=1)
        book.sheets["Main"].write(0, 0, "Forecasts")
    assert_same(read("f.xlsx", sheet="main"), clean())
    with pytest.raises(InputError, match=r"Pilot, Main\. Choose with sheet="):
        read("f.xlsx")
    with pytest.raises(InputError, match="Did you mean 'main'"):
        read("f.xlsx", sheet="mian")


LONG = "forecaster,question,probability,outcome\nann,Q1,0.9,1\nann,Q2,0.2,0\nbob,Q1,0.6,1"
KEY = "id,text,outcome\nQ1,Will it rain?,yes\nQ2,Will it snow?,no"


@pytest.mark.parametrize(
    ("text", "questions"),
    [
        ("question,outcome,ann,bob,notes\nQ1,1,90,60,wet\nQ2,0,20,,", None),
        ("name,Q1,Q2\nann,0.9,0.2\nbob,0.6,\nOutcome,1,0", None),
        ("Timestamp,Name,Age,Q1,Q2\n2024-01-01,ann,30,90,20\n2024-01-02,bob,41,60,", KEY),
        ("name,[Q1] How likely is rain?,Chance (0-100): Will it snow?,Score\nann,90,20,3\nbob,60,,4", KEY),
        ('name,A,B\nName,Will it rain?,Will it snow?\n"{""ImportId"":""a""}",{},{}\nann,90,20\nbob,60,', KEY),
        ("name,rain,snow\nann,90,20\nbob,60,", "question,header,outcome\nQ1,rain,1\nQ2,snow,0"),
    ],
)
def test_wide_tables(text, questions):
    wide, long = read(write("wide.csv", text), questions and write("q.csv", questions)), read(write("long.csv", LONG))
    pd.testing.assert_frame_equal(wide.forecasts, long.forecasts)
    assert wide.questions["outcome"].tolist() == ["yes", "no"]


def test_a_wide_table_without_ids_has_one_person_a_row():
    forecasts = read(write("wide.csv", "Q1,Q2\n0.9,0.2\n0.6,0.2"), write("q.csv", KEY)).forecasts
    assert forecasts.groupby("forecaster", observed=True)["probability"].agg(list).tolist() == [[0.9, 0.2], [0.6, 0.2]]


def test_a_column_on_another_scale_is_not_taken_for_a_forecaster():
    write("wide.csv", "question,outcome,difficulty,ann,bob\nQ1,1,3,90,60\nQ2,0,2,20,35")
    with pytest.raises(InputError, match=r"difficulty.*forecast_columns"):
        read("wide.csv")
    assert list(read("wide.csv", forecast_columns="ann,b*").forecasts["forecaster"].cat.categories) == ["ann", "bob"]


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
def test_formulas_stay_text_and_come_back_unchanged(format):
    names = ["=1+1", "+x", "-2+3", "@a", "'=b", "-5", "'plain"]
    original = read(
        pd.DataFrame({"forecaster": names, "question": "=A1", "probability": 0.5, "outcome": 1, "closed": "2024-01-02"})
    )
    simulator.export(original, "out", format=format)
    assert_same(read("out"), original)
    if format == "csv":
        cells = [cell for row in csv.reader(Path("out/forecasts.csv").read_text().splitlines()) for cell in row]
        assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == ["-5"]
