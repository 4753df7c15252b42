"""Cultivate Labs, which runs Good Judgment Open: prediction sets or daily forecasts, and questions with answers."""

import json
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError, listing, option
from simulator.data.columns import DATES
from simulator.readers.platforms import (
    VOIDED,
    Download,
    PlatformReader,
    cells_of,
    codes,
    in_order,
    is_true,
    labels,
    moments,
    readable_names,
    texts,
    time_texts,
    with_facts,
    with_roles,
)
from simulator.readers.sheet import Sheet, Sheets, filled
from simulator.readers.values import numbers

_SHARED_ID = "discover question id"
_SITE_ID = "question id"
_ANSWER_ID = "discover answer id"
_NAME = "answer name"
_ORDER = "answer sort order"
_RESOLVED = "answer resolved probability"
# A site's own table has only this: the consensus while a question is open, and then 1 or 0.
_LATEST = "answer probability"
_PERSON = "membership guid"
_USERNAME = ("membership username", "username")
_CONSENSUS = "final probability"
_MADE = ("prediction set created at", "created at", "filled at")
# The Hybrid Forecasting Competition's scoring day ended at 14:01 Eastern, which this moves to midnight.
_TO_MIDNIGHT = pd.Timedelta(hours=9, minutes=59)


def _id_header(sheets: list[Sheet]) -> str:
    """Return the header to join on. A `question id` belongs to one site, so the id that all share comes first."""
    for header in (_SHARED_ID, _SITE_ID):
        if all(filled(cells_of(sheet, header)) for sheet in sheets):
            return header
    raise InputError(f"{sheets[0].name} and its questions share no id. Both need '{_SHARED_ID}'.")


def _resolved_shares(sheet: Sheet) -> Array:
    """Return each answer's resolved probability, which is missing while its question is open."""
    if sheet.find(_RESOLVED):
        return numbers(with_roles(sheet, number=_RESOLVED), "number")
    latest = numbers(with_roles(sheet, number=_LATEST), "number")
    is_resolved = texts(sheet, "question resolved at") != ""
    return np.where(is_resolved, latest, np.nan)


def _answer_rows(sheet: Sheet, id_header: str, download: Download) -> pd.DataFrame:
    """Return what each row says about its answer and its question. Blanks are missing."""
    hints = download.hints
    known = moments(sheet, hints, "question correctness known at")
    is_voided = texts(sheet, "question status").str.lower() == VOIDED
    rows = download.asked_for(sheet).assign(
        question=codes(sheet, id_header),
        name=labels(sheet, _NAME),
        order=numbers(with_roles(sheet, number=_ORDER), "number"),
        answer=codes(sheet, _ANSWER_ID) if id_header == _SHARED_ID else codes(sheet, "answer id", _ANSWER_ID),
        share=_resolved_shares(sheet),
        text=texts(sheet, "question name"),
        ordered=is_true(sheet, "use ordinal scoring", "question use ordinal scoring"),
        voided=is_voided | (texts(sheet, "question voided at") != ""),
        opened=moments(sheet, hints, "question starts at"),
        deadline=moments(sheet, hints, "question ends at"),
        # "Resolved at" is only when an administrator acted.
        resolved=known.fillna(moments(sheet, hints, "question resolved at")),
    )
    return rows.replace("", None)


def _with_places(rows: pd.DataFrame) -> pd.DataFrame:
    """Give every row its answer's place, from any row that has it. With none, answers stand as first listed."""
    order = rows["order"]
    for key in ("answer", "name"):
        order = order.fillna(order.groupby([rows["question"], rows[key]]).transform("first"))
    unplaced = order.isna()
    is_ordered = rows.groupby("question")["ordered"].transform("any")
    lost = rows["question"][unplaced & (is_ordered | rows["name"].isna())].unique()
    if len(lost):
        raise InputError(f"The answers of question {listing(lost, 5)} cannot be put in order. Fill in '{_ORDER}'.")
    # An answer keeps its id when it is reworded.
    first_name = rows.groupby(["question", "answer"])["name"].transform("first").fillna(rows["name"])
    as_listed = rows.groupby([rows["question"], first_name], sort=False).ngroup()
    return rows.assign(order=order.fillna(order.fillna(0).max() + 1 + as_listed))


def _answers(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return each answer's name and resolved probability, indexed by question and place."""
    answers = rows.groupby(["question", "order"])[["name", "share"]].first()
    by_question = answers.groupby("question")
    if nameless := answers["name"].isna().sum():
        notes.append(f"{nameless:,} answers have no name, and are numbered.")
    names = answers["name"].fillna("answer " + (by_question.cumcount() + 1).astype(str))
    # A yes/no question has a single row.
    return answers.assign(name=names.mask(by_question["share"].transform("size") == 1, "yes"))


def _outcome(names: list[str], shares: list[float]) -> str:
    if pd.isna(shares).all():
        return ""
    if shares == [0]:
        return "no"
    if shares.count(1) == 1:
        return names[shares.index(1)]
    # Answers may be ruled out while the question is still open.
    return "" if pd.isna(shares).any() else VOIDED


def _facts(rows: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    by_question = rows.groupby("question")
    listed = answers.groupby("question").agg(list)
    outcome = pd.Series(list(map(_outcome, listed["name"], listed["share"])), listed.index)
    facts = by_question.first().drop(columns=["name", "order", "answer", "share", "voided"])
    return facts.assign(
        options=[json.dumps(names) if len(names) > 1 else "" for names in listed["name"]],
        outcome=outcome.mask(by_question["voided"].any(), VOIDED),
        ordered=by_question["ordered"].any(),
    )


def _check_outcomes_are_given(facts: pd.DataFrame, rows: pd.DataFrame, name: str) -> None:
    """Stop at a question that has resolved, in tables that do not say how."""
    is_voided = rows.groupby("question")["voided"].any()
    unknown = facts.index[facts["resolved"].notna() & facts["outcome"].isin(["", VOIDED]) & ~is_voided]
    if len(unknown):
        raise InputError(
            f"{name}: question {listing(unknown, 5)} has resolved, but no column says how. "
            f"Add '{_RESOLVED}', with 1 or 0 for each of its answers."
        )


def _on_competition_clock(times: pd.Series) -> pd.Series:
    eastern = times.dt.tz_localize("UTC").dt.tz_convert("America/New_York").dt.tz_localize(None)
    return eastern + _TO_MIDNIGHT


def _with_authors(sheet: Sheet) -> Sheet:
    if not sheet.find(_PERSON):
        return with_roles(sheet, forecaster="external predictor id", probability="forecast")
    names = readable_names(texts(sheet, _PERSON), texts(sheet, *_USERNAME))
    return with_roles(sheet.with_values("forecaster", names), probability="forecasted probability")


def _consensus(forecasts: Sheet) -> Sheet:
    """Return each site's consensus just after each forecast, which was known from then on."""
    site = texts(forecasts, "site name", "site id")
    name = "consensus" if site.nunique() == 1 else "consensus (" + site + ")"
    about_people = [forecasts.find(header) for header in (_PERSON, *_USERNAME, "(forecaster)")]
    cells = forecasts.cells.drop(columns=list(filter(None, about_people)))
    consensus = replace(forecasts.without("forecaster"), cells=cells).with_values("arm", name)
    consensus = with_roles(consensus, probability=_CONSENSUS)
    return consensus.keep((texts(consensus, _CONSENSUS) != "").to_numpy())


class CultivateReader(PlatformReader):
    """Reads Cultivate Labs' forecasts and consensus. Only `forecasted probability` is the person's own."""

    platform = "Cultivate Labs"
    signatures: ClassVar = {
        "prediction sets": ((_PERSON, "forecasted probability"),),
        "daily forecasts": (("external predictor id", _ANSWER_ID, "forecast"),),
        "questions": ((_NAME, _RESOLVED), (_NAME, _LATEST, "question name")),
    }
    hindsight = (
        _RESOLVED,
        _LATEST,
        "question voided at",
        "answer resolved at",
        "answer correctness known at",
        "question resolved at",
        "question correctness known at",
    )

    def sheets(self, download: Download) -> Sheets:
        # Daily forecasts are by the competition's methods, which had seen the people's.
        kind = download.require("prediction sets", "daily forecasts")
        by_people = kind == "prediction sets"
        if not by_people and "questions" not in download:
            raise InputError(f"{download.source} names no answers. Give them with {option('questions', 'FILE')}.")
        sheet = download[kind]
        too_late = is_true(sheet, "made after correctness known")
        sheet = download.leave_out(sheet, too_late, "made after the outcome was known")

        tables = [download["questions"], sheet] if "questions" in download else [sheet]
        id_header = _id_header(tables)
        rows = pd.concat([_answer_rows(table, id_header, download) for table in tables], ignore_index=True)
        rows = _with_places(rows)
        answers = _answers(rows, download.notes)
        facts = _facts(rows, answers)
        if "questions" not in download.own and not any(table.find(_RESOLVED) for table in tables):
            _check_outcomes_are_given(facts, rows, tables[0].name)
        own = rows.tail(len(sheet))
        names = answers["name"].reindex(pd.MultiIndex.from_frame(own[["question", "order"]]))
        sheet = sheet.with_values("question", own["question"].fillna("")).with_values("option", names.fillna(""))

        time = moments(sheet, download.hints, *(_MADE if by_people else ("date", *_MADE)))
        if texts(sheet, "site name").str.startswith("HFC").any():
            download.notes.append("Times are moved so that a day ends at 14:01 Eastern, as it did in the competition.")
            time = _on_competition_clock(time)
            facts = facts.assign(**{role: _on_competition_clock(facts[role]) for role in DATES if role in facts})
        if time.notna().any():
            sheet = in_order(sheet.with_values("time", time_texts(time)), time)
        forecasts = with_facts(_with_authors(sheet), facts, download)
        if "time" in forecasts and filled(cells_of(forecasts, _CONSENSUS)):
            return {"forecasts": forecasts, "aggregates": _consensus(forecasts)}
        return {"forecasts": forecasts}
