"""Joining the sheets of one data set into a Tournament, with an account of what was understood."""

from dataclasses import replace

import pandas as pd

from simulator.data.tournament import Tournament
from simulator.errors import InputError, listing, suggest
from simulator.io.reading.formats.files import Table, read_sheet
from simulator.io.reading.numbers import holds_fractions, seems_percent
from simulator.io.reading.roles import ROLES
from simulator.io.reading.sheet import BLANKS, Hints, Sheet, Sheets, folded, relabel
from simulator.io.reading.tables.events import EventReader
from simulator.io.reading.tables.filters import conditions, kept_rows
from simulator.io.reading.tables.layout import laid_out
from simulator.io.reading.tables.questions import read_questions
from simulator.io.reading.tables.unsupported import refuse_payouts
from simulator.spelling import column_option, option

_NEEDED = {"questions": (), "forecasts": ("probability",), "prices": ("price",), "orders": ("forecaster", "price")}


def read_tables(tables: dict[str, Table], hints: Hints) -> Tournament:
    """Read files or frames, keyed by what they hold: forecasts, questions, prices or orders."""
    for role, column in hints.columns.items():
        if role not in ROLES:
            raise InputError(f"{column_option(role, column)}: there is no role '{role}'. {suggest(role, ROLES)}")
    sheets = {
        table: read_sheet(source, table, hints).recognised(table, hints.columns) for table, source in tables.items()
    }
    for role, column in hints.columns.items():
        if column.lower() not in ("", "none") and not any(sheet.find(column) for sheet in sheets.values()):
            headers = dict.fromkeys(header for sheet in sheets.values() for header in sheet.cells)
            raise InputError(f"{column_option(role, column)}: no table has that column. {suggest(column, headers)}")

    notes = [f"{sheet.name}: {note}" for sheet in sheets.values() for note in sheet.notes]
    sheets = laid_out(sheets, hints, notes)
    notes += [_columns_note(sheet) for sheet in sheets.values()]
    return assemble(sheets, hints, notes)


def _columns_note(sheet: Sheet) -> str:
    own = {role: column for role, column in sheet.roles.items() if column != f"({role})"}
    roles = [role if column == role else f"{role}={column}" for role, column in own.items()]
    ignored = f"; ignored: {listing(sheet.ignored)}" if sheet.ignored else ""
    return f"{sheet.name}: columns {', '.join(roles)}{ignored}."


def _one_spelling(sheets: Sheets, role: str, notes: list[str]) -> Sheets:
    """Ids that differ only in letter case, spacing or a final full stop are one id, spelled as it is most often."""
    having = {table: sheet for table, sheet in sheets.items() if role in sheet}
    counts = [pair for sheet in having.values() for pair in sheet[role].value_counts().items() if pair[1]]
    commonest_first = [name for name, _ in sorted(counts, key=lambda pair: (-pair[1], pair[0]))]
    usual: dict[str, str] = {}
    spelling = {name: usual.setdefault(folded(name), name) for name in commonest_first}
    variants = sorted(name for name in spelling if spelling[name] != name and name.casefold() not in BLANKS)
    if not variants:
        return sheets
    notes.append(f"Other spellings of one {role}: {listing((f'{name} is {spelling[name]}' for name in variants), 3)}.")
    respelled = dict(sheets)
    for table, sheet in having.items():
        column = {sheet.roles[role]: relabel(sheet[role], spelling.__getitem__)}
        respelled[table] = replace(sheet, cells=sheet.cells.assign(**column))
    return respelled


def _filtered(sheets: Sheets, hints: Hints, notes: list[str]) -> Sheets:
    """Keep the rows asked for. A question removed from the questions table takes its other rows with it."""
    wanted = conditions(hints, list(sheets.values()))
    masks = {table: kept_rows(sheet, wanted, hints) for table, sheet in sheets.items()}
    removed = set()
    if "questions" in sheets:
        listed = sheets["questions"]["question"]
        removed = set(listed) - set(listed[masks["questions"]])
    kept = {}
    for table, sheet in sheets.items():
        mask = masks[table] & ~sheet["question"].isin(removed).to_numpy()
        if not mask.all():
            notes.append(f"{sheet.name}: {(~mask).sum():,} rows left out by {option('where')}.")
        if mask.any():
            percent = tuple(role for role in ("probability", "price") if role in sheet and seems_percent(sheet, role))
            kept[table] = replace(sheet.keep(mask), in_percent=percent)
    if not {"forecasts", "prices"} & set(kept):
        mend = f" Loosen {option('where')}." if wanted else ""
        raise InputError(f"No forecasts or prices are left.{mend}")
    return kept


def _check_ids(sheet: Sheet, listed: Sheet | None) -> None:
    sheet.check(sheet["question"] == "", "question", "the question is blank. Fill it in, or remove the row.")
    if listed:
        problem = (
            f"{{}} matches no question in {listed.name}. Mend the id, add the question, "
            f"or leave it out with {option('where', 'question!=ID')}."
        )
        sheet.check(~sheet["question"].isin(listed["question"].unique()), "question", problem)


def _hints_by_table(sheets: Sheets, hints: Hints) -> dict[str, Hints]:
    """Saying that one table is in percentages does not turn another's plain fractions into them."""
    events = {table: sheet for table, sheet in sheets.items() if table != "questions"}
    in_fractions = {
        table for table, sheet in events.items() if holds_fractions(sheet[_NEEDED[table][-1]]) and not sheet.in_percent
    }
    if in_fractions == set(events):
        return dict.fromkeys(events, hints)
    return {table: replace(hints, scale=None) if table in in_fractions else hints for table in events}


def _poll_note(arm: str, forecasts: pd.DataFrame) -> str:
    times = "with times" if forecasts["time"].notna().any() else "without times"
    parts = [
        f"{arm}: {len(forecasts):,} forecasts by {forecasts['forecaster'].nunique():,} "
        f"forecasters on {forecasts['question'].nunique():,} questions, {times}"
    ]
    if forecasts["withdrawn"].any():
        parts.append(f"{forecasts['withdrawn'].sum():,} are withdrawals")
    if forecasts["early"].any():
        parts.append(f"{forecasts['early'].sum():,} predate the opening and stand from it")
    return "; ".join(parts) + "."


def _summary(tournament: Tournament) -> list[str]:
    questions, forecasts = tournament.questions, tournament.forecasts
    resolved = questions["outcome"].notna().sum()
    voided = questions["voided"].sum()
    still_open = len(questions) - resolved - voided
    lines = [f"{len(questions):,} questions: {resolved:,} resolved, {still_open:,} open, {voided:,} voided."]
    question, place = tournament.locate(forecasts)
    early = forecasts["time"].to_numpy() < questions["opened"].to_numpy()[question]
    made = forecasts.assign(early=early)[place == 0]
    lines += [_poll_note(str(arm), rows) for arm, rows in made.groupby("arm", observed=True)]
    for arm, rows in tournament.prices.groupby("arm", observed=True):
        lines.append(f"{arm}: {rows['price'].notna().sum():,} prices on {rows['question'].nunique():,} questions.")
    return lines


def assemble(sheets: Sheets, hints: Hints, notes: list[str]) -> Tournament:
    for table, sheet in sheets.items():
        sheet.require("question", *_NEEDED[table])
    for role in ("question", "forecaster", "arm", "team", "group"):
        sheets = _one_spelling(sheets, role, notes)
    sheets = _filtered(sheets, hints, notes)
    for sheet in sheets.values():
        _check_ids(sheet, sheets.get("questions"))
    questions = read_questions(list(sheets.values()), hints, notes)
    # Beside a market's history, a poll's times say when to compare the two.
    beside_market = "prices" in sheets and "time" in sheets["prices"]
    tables = {}
    for table, own_hints in _hints_by_table(sheets, hints).items():
        reader = EventReader(sheets[table], questions, own_hints, notes, keep_times=beside_market)
        tables[table] = getattr(reader, table)()
    tournament = Tournament(questions, **tables)
    if "prices" in sheets and not sheets["prices"].is_published:
        refuse_payouts(tournament, sheets["prices"].name)
    if not any("outcome" in sheet for sheet in sheets.values()):
        mend = f"Name one with {column_option('outcome')}, or give a questions table."
        notes.append(f"No outcome column was found. {mend}")
    return tournament.noted([*notes, *_summary(tournament)])
