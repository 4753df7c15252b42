"""A folder of Good Judgment Project files (doi:10.7910/DVN/BPCDH5). Times are on the Pacific clock."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from simulator._utils.errors import InputError, listing
from simulator.data.tournament import Tournament
from simulator.readers.dates import times
from simulator.readers.formats.archives import File, as_folder, entries, files_below, unpacked_name
from simulator.readers.formats.files import read_sheet, tables_among
from simulator.readers.numbers import numbers
from simulator.readers.platforms.gjp_auctions import LETTERS, Auction, is_auction, read_auction, with_openings
from simulator.readers.platforms.published import (
    closing_times,
    forecasters_sheet,
    leave_out,
    refuse_tables,
    require_columns,
    select,
)
from simulator.readers.sheet import Hints, Sheet, Sheets, is_blank, is_nameless, relabel
from simulator.readers.source import RawSource
from simulator.readers.tables.assemble import assemble

ARMS = {"1": "independent", "2": "sees-crowd", "4": "team", "5": "elite"}
# A question belongs to the season in which its forecasting ended.
SEASON_STARTS = pd.to_datetime(["2012-06-19", "2013-08-01", "2014-08-01"])
_WITHDRAWAL = "4"
_DATES = {"opened": "date_start", "closed": "date_suspend", "deadline": "date_to_close", "resolved": "date_closed"}
_QUESTION_COLUMNS = ("ifp_id", "q_status", "outcome", "n_opts", *_DATES.values())
_QUESTION_ROLES = {"question": "ifp_id", "status": "q_status", "text": "q_text"} | {
    role: role for role in ("outcome", "options", "ordered", "group", "season", *_DATES)
}
_POLL_ROLES = {
    "question": "ifp_id",
    "forecaster": "user_id",
    "option": "answer_option",
    "probability": "value",
    "time": "timestamp",
    "team": "team",
}
_POLL_COLUMNS = (*_POLL_ROLES.values(), "cond", "forecast_id", "fcast_type")
_POLL_FILTERS = ("ctt", "training", "year", "expertise")
_POLL_CODES = ("user_id", "team", "cond", "fcast_type", "year", "expertise")
_PREFIXES = ("ifps", "survey_fcasts", "pm_")


def is_gjp(folder: File) -> bool:
    return any(unpacked_name(file).stem == "ifps" for file in tables_among(entries(folder)))


def _candidates(folder: File) -> list[File]:
    """The files that are named like the project's. A zip with several tables counts as those tables."""
    found: list[File] = []
    for file in files_below(folder):
        if file.name.lower().startswith(_PREFIXES):
            inside = as_folder(file)
            members = tables_among(files_below(inside)) if inside else []
            found += members if len(members) > 1 else [file]
    return found


def _stem(file: File) -> str:
    """`survey_fcasts.yr1`, whether that is followed by `.csv`, `.tab.gz` or `.zip`."""
    name = unpacked_name(file)
    return name.name if name.suffix.startswith(".yr") else name.stem


def _files(folder: File, notes: list[str]) -> dict[str, File]:
    """One copy of each file, by its stem. Every other file that looks like the project's is named."""
    chosen: dict[str, File] = {}
    for file in _candidates(folder):
        stem = _stem(file)
        is_table = file.name.lower().endswith(".zip") or tables_among([file])
        is_wanted = stem == "ifps" or stem.startswith(("survey_fcasts", "pm_transactions"))
        if not is_table:
            notes.append(f"{file.name}: left out, as its format cannot be read. Unpack it, or save it as CSV.")
        elif not is_wanted:
            notes.append(f"{file.name}: left out, as it is not ifps, survey_fcasts or pm_transactions.")
        elif stem in chosen:
            notes.append(f"{file.name}: left out, as another copy of {chosen[stem].name}.")
        else:
            chosen[stem] = file
    return dict(sorted(chosen.items()))


def _read(file: File, table: str) -> Sheet:
    return replace(read_sheet(file, table, Hints()), name=file.name)


def _date_order(table: pd.DataFrame) -> Hints:
    """The published file has the month first. A copy saved in a spreadsheet may have the day first."""
    dates = pd.concat([table[column] for column in _DATES.values()])
    day_first = dates.str.match(r"(1[3-9]|[23]\d)[/.-]").any()
    return Hints(dates="day-first" if day_first else "month-first")


def _questions(file: File, notes: list[str]) -> Sheet:
    sheet = select(_read(file, "questions"), (*_QUESTION_COLUMNS, "q_type", "q_text"))
    require_columns(sheet, _QUESTION_COLUMNS, "the Good Judgment Project")
    sheet = replace(sheet, roles=_DATES | {"question": "ifp_id", "options": "n_opts"})
    table = sheet.cells.astype(str)
    ids = table["ifp_id"]
    sheet.check(~ids.str.fullmatch(r"\d+-\d"), "question", "{} is not a question id like 1001-0.")
    counts = numbers(sheet, "options")
    sheet.check(~np.isin(counts, range(2, len(LETTERS) + 1)), "options", "{} is not a number of options.")

    hints = _date_order(table)
    opened, suspended, deadline, resolved = (pd.Series(times(sheet, role, hints), table.index) for role in _DATES)
    impossible = (suspended < opened) | (suspended > deadline + pd.Timedelta(days=3650))
    if impossible.any():
        notes.append(f"{file.name}: the impossible suspend date of {listing(ids[impossible])} is ignored.")
    end_of_resolved_day = resolved.dt.normalize() + pd.Timedelta(days=1, seconds=-1)
    closed = pd.concat([suspended.mask(impossible), end_of_resolved_day], axis=1).min(axis=1)
    closed = closed.mask(closed < opened, opened)
    table = table.assign(
        group=ids.str.replace(r"-\d$", "", regex=True),
        options=["|".join(LETTERS[: int(count)]) for count in counts],
        ordered=ids.str.endswith("-6"),
        opened=opened,
        deadline=deadline,
        closed=closing_times(closed, opened),
        resolved=resolved,
        season=SEASON_STARTS.searchsorted(closed.fillna(deadline).fillna(opened), "right") + 1,
    )
    roles = {role: column for role, column in _QUESTION_ROLES.items() if column in table}
    return replace(Sheet.of(file.name, table), roles=roles)


def _poll(file: File, hints: Hints, notes: list[str]) -> pd.DataFrame:
    sheet = select(
        _read(file, "forecasts"), (*_POLL_COLUMNS, *_POLL_FILTERS, *hints.extra_headers.values()), _POLL_CODES
    )
    require_columns(sheet, _POLL_COLUMNS, "the Good Judgment Project")
    table = sheet.cells
    year = table["year"].iloc[0] if "year" in table and len(table) else _stem(file)[-1]
    forecast = table.groupby(["forecast_id", "ifp_id", "user_id"], observed=True, sort=False).ngroup().to_numpy()
    notes.append(f"{file.name}: {len(table):,} rows, {forecast.max(initial=-1) + 1:,} forecasts.")

    # One forecast's rows can differ in their time and their type.
    first_row = np.unique(forecast, return_index=True)[1][forecast]
    withdraws = table["fcast_type"] == _WITHDRAWAL
    team = table["team"].mask(is_blank(table["team"]))
    table = table.assign(
        arm=relabel(table["cond"], lambda cond: ARMS.get(cond, f"condition-{cond}")),
        team=relabel(team, lambda name: f"year{year}-{name}"),
        timestamp=table["timestamp"].array[first_row],
        withdrawn=pd.Categorical(np.bincount(forecast, withdraws)[forecast] > 0),
    )

    # Two forecasts can share a second; the one filed last stands, whole.
    same_second = table.assign(number=forecast).groupby(["user_id", "ifp_id", "timestamp"], observed=True, sort=False)
    replaced = (same_second["number"].transform("max") != forecast) & ~is_nameless(table["user_id"])
    sheet = Sheet(file.name, table.drop(columns=["forecast_id", "fcast_type"]))
    return leave_out(sheet, replaced, "replaced within the same second", notes).cells


def _auctions(files: dict[str, File], ids: set[str], hints: Hints, notes: list[str]) -> list[Auction]:
    auctions = []
    for stem, file in files.items():
        sheet = _read(file, "prices")
        if ".lum" in stem or is_auction(sheet):
            auctions.append(read_auction(sheet, stem, ids, hints, notes))
        else:
            notes.append(f"{file.name}: left out, as it is not from a continuous double auction.")
    return auctions


def _joined(name: str, parts: list[pd.DataFrame], roles: dict[str, str]) -> Sheet:
    """Several files' rows as one sheet, with the columns that all have."""
    shared = [column for column in parts[0] if all(column in part for part in parts)]
    cells = {column: union_categoricals([relabel(part[column], str) for part in parts]) for column in shared}
    rows = np.concatenate([part.index for part in parts])
    return Sheet(name, pd.DataFrame(cells).set_axis(rows), roles, lenient=True)


def _read_folder(folder: File, forecasters: Sheets, hints: Hints) -> Tournament:
    notes = ["Good Judgment Project data, doi:10.7910/DVN/BPCDH5 (CC0)."]
    files = _files(folder, notes)
    sheets = {"questions": _questions(files["ifps"], notes)}

    polls = [_poll(file, hints, notes) for stem, file in files.items() if stem.startswith("survey_fcasts")]
    if polls:
        sheets["forecasts"] = _joined("survey_fcasts", polls, _POLL_ROLES | {"arm": "arm", "withdrawn": "withdrawn"})

    market_files = {stem: file for stem, file in files.items() if stem.startswith("pm_transactions")}
    auctions = _auctions(market_files, set(sheets["questions"]["question"]), hints, notes)
    if auctions:
        markets = {"prices": [each.prices for each in auctions], "orders": [each.orders for each in auctions]}
        for table, parts in markets.items():
            sheets[table] = _joined(f"pm_transactions ({table})", parts, {role: role for role in parts[0]})

    if not polls and not auctions:
        problem = f"{folder} has the questions, but no survey_fcasts.* or pm_transactions.lum* files."
        raise InputError(" ".join([problem, *(note for note in notes if ": left out" in note)]))
    return with_openings(assemble(sheets | forecasters, hints, notes), auctions)


class GjpReader:
    """A folder or a zip with the project's questions, `ifps.csv`, and its polls or markets."""

    def recognises(self, source: RawSource) -> bool:
        return source.folder is not None and is_gjp(source.folder)

    def read(self, source: RawSource, **options: Any) -> Tournament:
        if source.folder is None or not is_gjp(source.folder):
            raise InputError(f"{source} is not a folder or a zip with the Good Judgment Project's ifps.csv.")
        refuse_tables(source, ["forecasters"], "has the Good Judgment Project's own tables")
        hints = Hints.of(options)
        return _read_folder(source.folder, forecasters_sheet(source, hints), hints)
