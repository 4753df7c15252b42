"""Packed, binary and nested files: each is read as the plain table is, or refused by what it is."""

import bz2
import gzip
import json
import lzma
import pickle
import sqlite3
import struct
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata
from matplotlib.figure import Figure

from simulator import InputError, read
from simulator._utils.output import write_table
from simulator.readers import formats
from simulator.readers.sources import title_of
from tests.helpers import write

TABLE = pd.DataFrame(
    {
        "forecaster": ["Zoë", "bob", "Zoë"],
        "question": ["q1", "q1", "q2"],
        "probability": [0.9, 0.6, 0.2],
        "outcome": [1, 1, 0],
    }
).astype({"forecaster": object, "question": object})  # rdata cannot write Arrow's strings
CSV = TABLE.to_csv(index=False).encode()
FORECASTS = TABLE.drop(columns="outcome").to_csv(index=False).encode()
QUESTIONS = b"question,outcome\nq1,1\nq2,0\n"
RECORDS = TABLE.to_dict("records")


def assert_is_the_table(tournament):
    rows = tournament.forecasts[["forecaster", "question", "probability"]].to_numpy().tolist()
    assert rows == [["Zoë", "q1", 0.9], ["bob", "q1", 0.6], ["Zoë", "q2", 0.2]]
    assert tournament.questions["outcome"].tolist() == ["yes", "no"]


def saved(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content)
    return name


def zipped(name, members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return name


def save_table(suffix):
    path = Path(f"table.{suffix}")
    if suffix == "feather":
        TABLE.to_feather(path)
    elif suffix == "rds":
        rdata.write_rds(path, TABLE, compression=None)
    elif suffix == "RData":
        rdata.write_rda(path, {"table": TABLE, "n": 3}, compression="xz")
    else:
        write_table(path, TABLE)
    return path


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl", "feather", "rds", "RData"])
def test_every_format_is_read_plain_gzipped_and_zipped(suffix):
    path = save_table(suffix)
    assert_is_the_table(read(path))
    members = {f"data/{path}": path.read_bytes(), "README.txt": "Hello", f"__MACOSX/data/._{path}": b"\0"}
    assert_is_the_table(read(zipped("download.zip", members)))
    if suffix != "RData":
        assert_is_the_table(read(saved(f"{path}.gz", gzip.compress(path.read_bytes()))))


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_folder_of_compressed_tables(suffix, library):
    saved(f"data/forecasts.csv.{suffix}", library.compress(FORECASTS))
    saved(f"data/questions.csv.{suffix}", library.compress(QUESTIONS))
    assert_is_the_table(read("data"))
    assert title_of(f"data/forecasts.csv.{suffix}") == "forecasts"
    saved("data/forecasts.csv", FORECASTS)
    with pytest.raises(InputError, match="The forecasts could be in"):
        read("data")


@pytest.mark.parametrize("folder", ["", "export/"])
def test_a_zip_is_read_as_a_folder(folder):
    members = {f"{folder}forecasts.csv": FORECASTS, f"{folder}questions.csv.gz": gzip.compress(QUESTIONS)}
    assert_is_the_table(read(zipped("both.zip", members)))


def test_questions_may_come_in_a_zip_of_their_own():
    assert_is_the_table(read(saved("f.csv", FORECASTS), zipped("q.zip", {"key.csv": QUESTIONS})))


@pytest.mark.parametrize(
    ("members", "listed"),
    [({"a.csv": CSV, "b.csv": CSV}, "a.csv, b.csv"), ({"paper.pdf": b"%PDF-"}, "paper.pdf"), ({}, "nothing")],
)
def test_any_other_zip_is_listed(members, listed):
    with pytest.raises(InputError, match=f"some.zip holds {listed}"):
        read(zipped("some.zip", members))


def test_the_limit_holds_for_the_unpacked_size(monkeypatch):
    long = pd.DataFrame({"question": [f"{'q' * 1000}{n}" for n in range(200)], "probability": 0.5})
    long = long.astype({"question": object})
    text = long.to_csv().encode()
    long.to_feather("f.feather", compression="zstd")
    long.to_parquet("f.parquet", compression="zstd")
    rdata.write_rds("f.rds", long, compression="bzip2")
    # A gzip in two parts records only the size of its last.
    saved("parts.csv.gz", gzip.compress(text) + gzip.compress(b"\n"))
    saved("f.csv.gz", gzip.compress(text))
    zipped("f.zip", {"f.csv": text})
    zipped("twice.zip", {"f.csv.gz": gzip.compress(text)})
    monkeypatch.setattr(formats, "MAX_BYTES", 100_000)
    for name in ("f.feather", "f.parquet", "f.rds", "parts.csv.gz", "f.csv.gz", "f.zip", "twice.zip"):
        assert Path(name).stat().st_size < 100_000
        with pytest.raises(InputError, match="more than 100,000 bytes unpacked"):
            read(name)


@pytest.mark.parametrize("kind", ["gz", "zip", "feather", "parquet", "rds", "RData", "xlsx"])
def test_a_damaged_file_is_refused(kind):
    if kind == "gz":
        path = Path(saved("table.csv.gz", gzip.compress(CSV)))
    elif kind == "zip":
        path = Path(zipped("table.zip", {"table.csv": CSV}))
    else:
        path = save_table(kind)
    content = path.read_bytes()
    for length in range(0, len(content) - 1, len(content) // 20):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="table") as refusal:
            read(path)
        assert str(refusal.value).isprintable()


def sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        TABLE.to_sql("forecasts", connection)


@pytest.mark.parametrize(
    ("save", "kind"),
    [
        (lambda path: Figure().savefig(path, format="pdf"), "Portable Document|PDF"),
        (lambda path: Figure().savefig(path, format="png"), "Portable Network Graphics|PNG"),
        (lambda path: Figure().savefig(path, format="jpg"), "JPEG"),
        (lambda path: path.write_bytes(b"$FL2@(#) IBM SPSS STATISTICS".ljust(64) + bytes(200)), "SPSS"),
        (lambda path: TABLE.to_stata(path), "binary.*as CSV"),
        (lambda path: TABLE.to_stata(path, version=118), "binary.*as CSV"),
        (sqlite, "SQLite"),
        (lambda path: path.write_bytes(pickle.dumps(TABLE)), "Pickle"),
        (lambda path: save_table("xlsx").rename(path), r"Office.*\.xlsx"),
        (lambda path: save_table("parquet").rename(path), r"binary.*\.parquet"),
        (lambda path: save_table("feather").rename(path), r"binary.*\.feather"),
        (lambda path: save_table("RData").rename(path), r"binary.*\.RData"),
        (lambda path: path.write_bytes(np.random.default_rng(0).bytes(5000)), "binary"),
    ],
)
def test_other_binary_files_are_refused_by_their_type(save, kind):
    save(Path("f.csv"))
    with pytest.raises(InputError, match=kind) as refusal:
        read("f.csv")
    assert str(refusal.value).isascii() and str(refusal.value).isprintable()


def test_text_that_starts_like_a_binary_file_is_text():
    assert_is_the_table(read(saved("f.csv", b"BMI study\n" + CSV)))


R_NA = -(2**31)


def r_vector(values, **attributes):
    """A vector in R's serialisation: of text, integers, doubles, or vectors made by this function."""
    if isinstance(values[0], str):
        kind = 16
        cells = [struct.pack(">ii", 9, len(text) if text else -1) + (text or "").encode() for text in values]
    elif isinstance(values[0], int):
        kind = 13
        cells = [struct.pack(">i", value) for value in values]
    elif isinstance(values[0], float):
        kind = 14
        cells = [struct.pack(">d", value) for value in values]
    else:
        kind = 19
        cells = values
    is_object = 0x300 if attributes else 0
    content = struct.pack(">ii", kind | is_object, len(values)) + b"".join(cells)
    for key, value in attributes.items():
        name = key.rstrip("_").replace("_", ".").encode()
        content += struct.pack(">iiii", 0x402, 1, 9, len(name)) + name + r_vector(value)
    return content + struct.pack(">i", 254) if attributes else content


def test_factors_dates_and_missing_values_from_r():
    long_ids = np.array([2**53 + 1, 7, 7, 8]).view(float).tolist()
    columns = {
        "forecaster": r_vector(long_ids, class_=["integer64"]),
        "question": r_vector([2, 2, 3, 3], levels=["z", "b", "a"], class_=["factor"]),
        "probability": r_vector([0.9, 0.6, 0.2, np.nan]),
        "time": r_vector([86_400.5, 90_000.0, 3_600.0, 7_200.0], class_=["POSIXct", "POSIXt"], tzone=["Asia/Tokyo"]),
        "opened": r_vector([1.0, 1.0, np.nan, np.nan], class_=["Date"]),
        "deadline": r_vector([31, 31, R_NA, R_NA], class_=["IDate", "Date"]),
        "outcome": r_vector([2, 2, R_NA, R_NA], levels=["yes", "no"], class_=["factor"]),
        "team": r_vector(["red", None, None, None]),
    }
    classes = ["tbl_df", "tbl", "data.frame"]
    tibble = r_vector(list(columns.values()), names=list(columns), row_names=[R_NA, -4], class_=classes)
    saved("f.rds", b"X\n" + struct.pack(">iii", 2, 0x40300, 0x20300) + tibble)
    text = """forecaster,question,probability,time,opened,deadline,outcome,team
9007199254740993,b,0.9,1970-01-02 00:00:00.5,1970-01-02,1970-02-01,no,red
7,b,0.6,1970-01-02 01:00,1970-01-02,1970-02-01,no,
7,a,0.2,1970-01-01 01:00,,,,"""
    from_r = read("f.rds").tables()
    for name, table in read(write("f.csv", text)).tables().items():
        pd.testing.assert_frame_equal(from_r[name], table)


def test_several_r_objects_need_a_choice():
    rdata.write_rda("f.RData", {"pilot": TABLE.head(1), "main": TABLE})
    with pytest.raises(InputError, match=r"pilot, main\. Choose with sheet="):
        read("f.RData")
    assert_is_the_table(read("f.RData", sheet="main"))
    rdata.write_rds("vector.rds", np.array([0.1, 0.2]))
    with pytest.raises(InputError, match="no data frame"):
        read("vector.rds")


def test_row_names_from_r_are_a_column():
    rdata.write_rds("f.rds", TABLE.set_index(pd.Index(["x", "y", "z"], object)).drop(columns="forecaster"))
    assert read("f.rds", columns={"forecaster": "column 1"}).forecasts["forecaster"].tolist() == ["x", "y", "z"]


@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        {"count": 3, "next": None, "results": RECORDS},
        {"data": {"rows": RECORDS}},
        [row | {"fees": {"site": 0}, "fills": [{"amount": 1}], "path": [[1, 2]]} for row in RECORDS],
        [{**row, "forecaster": {"id": row["forecaster"]}} for row in RECORDS],
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_json_with_one_table_in_it(document, indent):
    assert_is_the_table(read(write("f.json", json.dumps(document, indent=indent))))


MARKET = {"question": "q1", "probability": 0.99, "outcome": 1, "bets": [{"userId": "ann", "probAfter": 0.3}]}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (MARKET, "nested"),
        ([MARKET, MARKET | {"question": "q2"}], "nested"),
        ({"old": RECORDS, "new": RECORDS}, "several tables: old, new"),
        (TABLE.to_dict(), "no list of rows"),
        (TABLE.to_dict("list"), "no list of rows"),
        ([[0.1, 0.2]], "row 1 is not a JSON object"),
        ([], "no rows"),
        (3, "no table"),
    ],
)
def test_json_that_is_not_one_table_is_refused(document, message):
    with pytest.raises(InputError, match=message):
        read(write("f.json", json.dumps(document)))


def test_nested_cells_in_parquet_and_in_frames():
    nested = TABLE.assign(fills=[[{"amount": 1}]] * 3)
    nested.to_parquet("f.parquet")
    assert_is_the_table(read("f.parquet"))
    assert_is_the_table(read(nested))
    assert nested["fills"][0] == [{"amount": 1}]


def test_a_header_of_many_worded_questions():
    wording = "How likely is it that the made-up event with the number {} will have happened by the end of the year?"
    questions = [wording.format(number) for number in range(1700)]
    rows = [["name", *questions], ["ann", *["0.9"] * 1700], ["bob", *["0.6"] * 1700]]
    forecasts = read(write("f.csv", "\n".join(map(",".join, rows)))).forecasts
    assert set(forecasts["question"]) == set(questions)
    assert forecasts["probability"].tolist() == [0.9, 0.6] * 1700
