"""Writing files: whole or not at all, never over an input, and with text kept as text."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd

from simulator.errors import InputError
from simulator.scratch import scratch_in
from simulator.spelling import option

# What a spreadsheet would run as a formula. Plain negative numbers are harmless.
FORMULA = r"'*(?:[=+@\t\r]|-(?!\d+(?:\.\d+)?$))"


def spare_inputs(replaced: Iterable[Path], inputs: Iterable[Path], name: str = "out") -> None:
    """Refuse to replace a file that is being read, under whatever name or link."""
    existing = [path for path in replaced if path.exists()]
    for source in filter(Path.exists, inputs):
        if any(source.samefile(path) for path in existing):
            raise InputError(f"{source} is an input, and the result would replace it. Choose another {option(name)}.")


def check_file(path: Path, overwrite: bool, inputs: Iterable[Path] = (), name: str = "out") -> None:
    """Refuse a place that a new file may not take. `name` is the option that gave it."""
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path} is a folder or a device. Give {option(name)} a file name.")
    spare_inputs([path], inputs, name)
    if not overwrite:
        raise InputError(f"{path} exists. Choose another {option(name)}, or pass {option('overwrite', True)}.")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of the file at `path` only if the block succeeds."""
    target = Path(os.path.realpath(path))
    with scratch_in(target.parent, path) as scratch:
        draft = scratch / path.name
        yield draft
        draft.replace(target)


def write_text(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _guarded(texts: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(texts)
    risky = pd.Series(distinct.astype(str), dtype=object).str.match(FORMULA).to_numpy(bool)
    if not risky.any():
        return texts
    return texts.astype(object).mask(risky[codes] & (codes >= 0), "'" + texts.astype(str))


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    safe = table.copy()
    for name in table.select_dtypes(["object", "str", "category"]):
        safe[name] = _guarded(table[name])
    safe.columns = _guarded(pd.Series(table.columns, dtype=object))
    return safe


def as_csv(table: pd.DataFrame) -> str:
    """The text that `write_table` would write."""
    return _without_formulas(table).to_csv(index=False, lineterminator="\n")


def _workbook(table: pd.DataFrame) -> bytes:
    """Made in memory, because XlsxWriter cannot clean up after a failed write."""
    content = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    table.to_excel(content, index=False, engine="xlsxwriter", engine_kwargs={"options": options})
    return content.getvalue()


def _write(path: Path, table: pd.DataFrame) -> None:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        # Statistics take a third of the time, and serve only to skip parts of far larger files.
        table.to_parquet(path, index=False, write_statistics=False)
    elif suffix in (".json", ".jsonl"):
        table.to_json(path, orient="records", lines=suffix == ".jsonl", date_format="iso", double_precision=15)
    elif suffix == ".xlsx":
        path.write_bytes(_workbook(table))
    else:
        _without_formulas(table).to_csv(path, index=False, sep="\t" if suffix == ".tsv" else ",", lineterminator="\n")


def write_tables(tables: Mapping[Path, pd.DataFrame]) -> None:
    """Write tables that belong together: none takes its place until all are drafted."""
    with ExitStack() as drafts:
        for path, table in tables.items():
            _write(drafts.enter_context(staged(path)), table)


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write CSV, or what the suffix names. In CSV, an apostrophe guards text that looks like a formula."""
    write_tables({path: table})


def columns_of(path: Path) -> list[str]:
    """The columns of a file that `write_table` wrote. Any other file may have none."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".parquet":
            return list(pd.read_parquet(path))
        if suffix in (".json", ".jsonl"):
            return list(pd.read_json(path, lines=suffix == ".jsonl"))
        if suffix == ".xlsx":
            return list(pd.read_excel(path, engine="calamine", nrows=0))
        return list(pd.read_csv(path, sep="\t" if suffix == ".tsv" else ",", nrows=0))
    except Exception:  # Each parser has errors of its own.
        return []
