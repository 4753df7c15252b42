"""One page for the open questions: a chart for each, and the leaderboard. It needs no network and has no script.

The charts are a few SVG lines each. Matplotlib would take a minute over a platform's hundreds of questions.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simulator import __version__
from simulator._utils.arrays import Array
from simulator._utils.formatting import as_quantity
from simulator.data.columns import BINARY
from simulator.data.numeric import as_moments
from simulator.evaluation.methods import PUBLISHED
from simulator.evaluation.skill import ABOUT_SKILL
from simulator.evaluation.verdict import label_title
from simulator.report.section import TERMS
from simulator.report.writing import readable_columns, render, rows_of
from simulator.studies.aggregate.open_questions import WHERE, OpenQuestions, PastDays

# One for each colour in the page's style.
MOST_LINES = 6
MOST_PEOPLE = 100


def _percent(probability: float) -> str:
    """Write a percentage, but never 0% or 100% for what is only near them."""
    if 0 < probability < 0.005:
        return "<1%"
    if 0.995 <= probability < 1:
        return ">99%"
    return f"{probability:.0%}"


class _Axis(NamedTuple):
    """What a question's rows show: a `column`, which the chart draws from `bottom` to `top`, and its `text`."""

    column: str
    bottom: float
    top: float
    text: Callable[[float], str]


def _date(days: float) -> str:
    return f"{as_moments(days):%Y-%m-%d}"


def _axis(facts: pd.Series, days: pd.DataFrame) -> _Axis:
    if pd.isna(facts["scale"]):
        return _Axis("probability", 0, 1, _percent)
    bottom, top = days["value"].min(), days["value"].max()
    if bottom == top:
        bottom, top = bottom - 1, top + 1
    if bottom < top:
        from matplotlib.ticker import MaxNLocator  # Slow to load.

        bottom, *_, top = MaxNLocator(4).tick_values(bottom, top)
    return _Axis("value", bottom, top, _date if facts["scale"] == "date" else as_quantity)


def _path(days: pd.DataFrame, first: pd.Timestamp, last: pd.Timestamp, axis: _Axis) -> str:
    """Return an SVG path of steps, on a square of 100 by 100. A day without a forecast is a gap."""
    one_day = pd.Timedelta(days=1)
    width = 100 * one_day / (last - first + one_day)
    day = ((days["date"] - first) / one_day).to_numpy()
    height = (100 * (axis.top - days[axis.column].to_numpy()) / (axis.top - axis.bottom)).round(1)
    resumes = np.diff(day, prepend=-2) > 1
    starts = np.flatnonzero(resumes | (np.diff(height, prepend=-1) != 0))
    steps = []
    for start, stop in zip(starts, [*starts[1:], len(day)], strict=True):
        move = f"M{day[start] * width:.2f} {height[start]:g}" if resumes[start] else f"V{height[start]:g}"
        steps.append(f"{move}H{(day[stop - 1] + 1) * width:.2f}")
    return "".join(steps)


def _row_view(row: Any, names_its_source: bool, is_binary: bool, axis: _Axis) -> dict[str, Any]:
    labels = [row.source] if names_its_source else []
    if not (is_binary and row.option == BINARY[0] and labels):
        labels.append(row.option)
    change = getattr(row, "change", np.nan)
    change_text = f"{100 * change:+z.0f}" if axis.column == "probability" else as_quantity(change, sign="+")
    return {
        "label": ": ".join(labels),
        "pooled": axis.text(getattr(row, axis.column)),
        "interval": "" if pd.isna(row.low) else f"{axis.text(row.low)} to {axis.text(row.high)}",
        "change": "" if pd.isna(change) else change_text,
        "people": "" if pd.isna(row.n_forecasters) else f"{row.n_forecasters:,}",
        "age": "" if pd.isna(row.median_age_days) else f"{row.median_age_days:,.0f}",
    }


def _charted(rows: pd.DataFrame) -> Array:
    """The rows that get a line: all if they are few, and else the first source's likeliest options."""
    numbers = np.arange(len(rows))
    if len(rows) > MOST_LINES and rows["option"].nunique() > 1:
        numbers = numbers[rows["source"] == rows["source"].iloc[0]]
        numbers = numbers[np.argsort(-rows["probability"].to_numpy()[numbers], kind="stable")]
    return np.sort(numbers[:MOST_LINES])


def _question_view(rows: pd.DataFrame, days: pd.DataFrame, facts: pd.Series, names_sources: bool) -> dict[str, Any]:
    is_binary = rows["option"].nunique() == 1
    axis = _axis(facts, days)
    views = [_row_view(row, names_sources, is_binary, axis) for row in rows.itertuples()]
    first, last = days["date"].min(), days["date"].max()
    by_row = days.groupby(WHERE).indices
    for colour, number in enumerate(_charted(rows)):
        key = tuple(rows[WHERE].iloc[number])
        if key in by_row:
            views[number] |= {"colour": colour, "path": _path(days.iloc[by_row[key]], first, last, axis)}

    details = [] if pd.isna(facts["text"]) or facts["text"] == facts.name else [str(facts.name)]
    if pd.notna(facts["unit"]):
        details.append(f"in {facts['unit']}")
    if rows["status"].iloc[0] != "open":
        details.append(rows["status"].iloc[0])
    elif pd.notna(facts["deadline"]):
        # A deadline at midnight ends the day before.
        details.append(f"open until {facts['deadline'] - pd.Timedelta(microseconds=1):%Y-%m-%d}")
    return {
        "title": facts.name if pd.isna(facts["text"]) else facts["text"],
        "details": "; ".join(details),
        "rows": views,
        "heading": "Chance" if axis.column == "probability" else "Value",
        "ticks": list(map(axis.text, np.linspace(axis.top, axis.bottom, 3))) if len(days) else [],
        "dates": [f"{date:%Y-%m-%d}" for date in (first, last)] if len(days) else [],
    }


def _with_levels_named(table: pd.DataFrame) -> pd.DataFrame:
    if "quantile" not in table:
        return table
    names = (100 * table["quantile"]).map("{:g}% below".format)
    return table.assign(option=names.where(table["quantile"].notna(), table["option"]))


def _board_view(arm: str, people: pd.DataFrame) -> dict[str, Any]:
    columns = readable_columns(people.drop(columns="arm").head(MOST_PEOPLE), {})
    return {"name": arm, "columns": columns, "rows": rows_of(columns), "length": len(people)}


def weekly_page(
    title: str,
    present: OpenQuestions,
    past: PastDays | None,
    probabilities: pd.DataFrame,
    history: pd.DataFrame,
    leaderboard: pd.DataFrame,
    notes: list[str],
) -> str:
    """Return the page as HTML. `probabilities` and `history` must have all their columns."""
    is_published = probabilities["aggregator"] == PUBLISHED.label
    methods = probabilities["aggregator"].map(label_title)
    source = probabilities["arm"].where(is_published, probabilities["arm"] + " / " + methods)
    probabilities = _with_levels_named(probabilities).assign(source=source)
    history = _with_levels_named(history)
    sources = source.unique()
    facts = present.tournament.questions.set_index("question")
    by_question = history.groupby("question").indices
    questions = []
    for question, rows in probabilities.groupby("question", sort=False):
        days = history.iloc[by_question.get(question, [])]
        questions.append(_question_view(rows, days, facts.loc[question], len(sources) > 1))

    boards = [_board_view(str(arm), people) for arm, people in leaderboard.groupby("arm", sort=False)]
    headings = [column.heading for board in boards for column in board["columns"]]
    return render(
        "weekly.html",
        title=title,
        simulated=bool(present.tournament.origin),
        today=np.datetime64(present.today, "D") if present.calendar.timed else "",
        since=np.datetime64(past.since, "D") if past else "",
        sources=sources,
        questions=questions,
        boards=boards,
        terms={heading: TERMS[heading] for heading in headings if heading in TERMS},
        about_skill=ABOUT_SKILL,
        notes=notes,
        version=__version__,
    )
