"""One page for the open questions: what moved most and what is new, then all of them, and the leaderboard."""

import numpy as np
import pandas as pd

from simulator._utils.formatting import as_quantity
from simulator.data.columns import BINARY
from simulator.evaluation.skill import ABOUT_SKILL
from simulator.report.section import Section, TableStyle
from simulator.report.writing import Front, lone_page
from simulator.studies.aggregate.charts import history_figure, probability_figure, sparklines
from simulator.studies.aggregate.columns import QUANTITIES, at_levels, with_dates
from simulator.studies.aggregate.digest import Digest
from simulator.studies.aggregate.notes import Notes
from simulator.studies.aggregate.open_questions import AWAITING, WHERE

MOST_MOVES = 10
# The columns in their order. On a phone only the first few are in sight.
_COLUMNS = [
    "label",
    "source",
    "change",
    "probability",
    "value",
    "low",
    "high",
    "interval",
    "history",
    "unit",
    "n_forecasters",
    "new_forecasts",
    "median_age_days",
    "opened",
    "open_until",
    "id",
]
# A download also has what the label is made from, and the quantities that the page rounds.
_IN_FULL = {name: f"exact_{name}" for name in [*QUANTITIES, "change"]}
_IN_DOWNLOADS = ["question", "option", "quantile", *_IN_FULL.values()]
_ON_NUMBERS = "-quantities"
_TITLES = {
    "moved": "Moved most",
    "new": "New",
    "questions": "Probabilities",
    f"moved{_ON_NUMBERS}": "Moved most: numbers and dates",
    f"new{_ON_NUMBERS}": "New: numbers and dates",
    f"questions{_ON_NUMBERS}": "Numbers and dates",
    "unanswered": "Questions",
}
_STYLE = TableStyle(
    titles=_TITLES,
    headings={
        "label": "Question",
        "interval": "95% interval",
        "n_forecasters": "People",
        "median_age_days": "Age",
    },
    terms={
        "Value": "A quantile: the outcome is at most this, with the chance that is given after the question.",
        "Change": (
            "What the new forecasts did: today's answer, less what the same fit would say today without them. "
            "It is in probability, in a quantity's own units, or in days."
        ),
        "95% interval": "What the method would say with another such crowd. It is not an interval for the outcome.",
        "History": "The forecast from its first day to its last. A probability's bars run from 0 to 1.",
        "People": "Those with a standing forecast: their latest, unless they withdrew it.",
        "New forecasts": "The forecasts and withdrawals behind the change.",
        "Age": "The median age of the standing forecasts, in days.",
    },
    decimals={"median_age_days": 0},
    signed=["change"],
    only_in_files=_IN_DOWNLOADS,
    never_folded=list(_TITLES),
)
_ABOUT_ARROWS = "An arrow shows how far new forecasts moved the probability."
_ABOUT_HISTORY = (
    "Each line is what would have been said on each day, so it also steps when the method is fitted again. "
    "The days that count as new are shaded. The bar at the end is today's 95% interval, "
    "and any grey lines are other options or quantiles."
)


def _entries(rows: pd.DataFrame) -> pd.Series:
    """Return each row's option or level, in brackets. A yes/no question needs none."""
    entries = pd.Series("", rows.index)
    if "option" in rows:
        is_yes_or_no = (rows["option"] == BINARY[0]).groupby(rows["question"]).transform("all")
        is_named = rows["option"].notna() & ~is_yes_or_no
        entries[is_named] = [f" [{option}]" for option in rows["option"][is_named]]
    if "quantile" in rows:
        levels = rows["quantile"].dropna()
        entries[levels.index] = [f" [{100 * level:g}% below]" for level in levels]
    return entries


def _described(rows: pd.DataFrame) -> pd.DataFrame:
    """Label each row with its question's text or id, and any option or level. Say when the question closes."""
    has_text = rows["text"].notna() & (rows["text"] != rows["question"])
    label = rows["text"].where(has_text, rows["question"]).astype("str") + _entries(rows)
    # A deadline at midnight ends the day before.
    last_day = (rows["deadline"] - pd.Timedelta(microseconds=1)).dt.strftime("%Y-%m-%d")
    open_until = last_day.mask(rows["status"] == AWAITING, "closed")
    return rows.assign(label=label, open_until=open_until, id=rows["question"].where(has_text))


def _quantities_as_text(rows: pd.DataFrame) -> pd.DataFrame:
    """Write numeric questions' rows as text, since no one number of decimals suits them all."""

    def text(values: pd.Series) -> pd.Series:
        return values.map(lambda value: value if isinstance(value, str) else as_quantity(value), na_action="ignore")

    return rows.rename(columns=_IN_FULL).assign(
        value=text(rows["value"]),
        change=text(rows["change"]),
        interval=text(rows["low"]).astype("str") + " to " + text(rows["high"]).astype("str"),
    )


def _in_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that say something about these rows, in their order."""
    table = rows.reindex(columns=[*_COLUMNS, *_IN_DOWNLOADS]).dropna(axis=1, how="all")
    has_one_source = "source" in table and table["source"].nunique() == 1
    return table.drop(columns="source") if has_one_source else table


def _tables(name: str, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return these rows as a table of probabilities and one of quantities."""
    is_probability = rows["probability"].notna()
    tables = {name: rows[is_probability]}
    if not is_probability.all():
        tables[name + _ON_NUMBERS] = _quantities_as_text(rows[~is_probability])
    return {title: _in_columns(table) for title, table in tables.items()}


def _all_rows(digest: Digest, history: pd.DataFrame) -> pd.DataFrame:
    """Return the probabilities and main quantiles, with all that the page says of each. Rows keep their numbers."""
    tournament = digest.present.tournament
    rows = with_dates(tournament, at_levels(digest.table))
    rows = rows.join(tournament.questions.set_index("question")["deadline"], on="question")
    lines = sparklines(history)
    keys = [*WHERE, "quantile"] if "quantile" in rows else WHERE
    rows["history"] = rows[keys].merge(lines, "left", keys)["history"].to_numpy()
    return _described(rows).round({"median_age_days": 0})


def _news(digest: Digest, rows: pd.DataFrame) -> list[Section]:
    if not len(digest.moved) + len(digest.new):
        return []
    moved = _tables("moved", rows.loc[digest.moved.index[:MOST_MOVES]])
    new = _tables("new", rows.loc[digest.new.index].drop(columns=["new_forecasts", "history"]))
    text = _ABOUT_ARROWS if len(moved["moved"]) else ""
    return [Section("What moved most, and what is new", text, moved | new, style=_STYLE)]


def _all_questions(digest: Digest, rows: pd.DataFrame) -> Section:
    place = pd.Index(digest.headlines["question"]).get_indexer(digest.table["question"][rows.index])
    in_order = rows.iloc[np.argsort(place, kind="stable")]
    text = "Those that moved most come first. Click a heading to sort." if len(digest.moved) else ""
    return Section("All questions", text, _tables("questions", in_order), style=_STYLE)


def _history(digest: Digest, history: pd.DataFrame) -> list[Section]:
    if history.empty:
        return []
    figures = {"history": history_figure(digest, history)}
    return [Section("The first questions, day by day", _ABOUT_HISTORY, figures=figures)]


def _unanswered(unanswered: pd.DataFrame) -> list[Section]:
    if unanswered.empty:
        return []
    table = _in_columns(_described(unanswered).drop(columns="n_forecasters"))
    text = "Nobody has answered these, or everyone who did has withdrawn, so they have no probability."
    return [Section("Unanswered questions", text, {"unanswered": table}, style=_STYLE)]


def _leaderboard(leaderboard: pd.DataFrame) -> list[Section]:
    if leaderboard.empty:
        return []
    text = f"{ABOUT_SKILL} Higher is better. Those who answered few of the resolved questions are not listed."
    return [Section("Leaderboard", text, {"leaders": leaderboard}, parts={"leaders": leaderboard["arm"]}, folded=True)]


def weekly_page(
    title: str, digest: Digest, history: pd.DataFrame, unanswered: pd.DataFrame, leaderboard: pd.DataFrame, notes: Notes
) -> str:
    """Return the page as HTML. `history` must have all its columns."""
    tournament = digest.present.tournament
    history = at_levels(history)
    rows = _all_rows(digest, history)
    sections = [
        *_news(digest, rows),
        _all_questions(digest, rows),
        *_unanswered(unanswered),
        *_history(digest, history),
        *_leaderboard(leaderboard),
    ]
    if digest.headlines["probability"].notna().any():
        sections[0].figures["probabilities"] = probability_figure(digest)
    front = Front(
        f"{title}: open questions",
        [digest.answer(), *notes.details],
        notes.caveats,
        simulated=bool(tournament.origin),
        reading_log=list(tournament.notes),
    )
    return lone_page(front, sections)
