"""The page's charts: the first few questions' moves and histories, and a line of text for every row's history."""

from typing import Any

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.formatting import cut_short
from simulator.data.columns import BINARY
from simulator.data.numeric import as_moments
from simulator.evaluation.calendar import in_days
from simulator.report.drawing import (
    PALETTE,
    Axes,
    Figure,
    colours,
    dots,
    height_for,
    house_style,
    intervals,
    panels,
    share_legend,
    short,
    wrapped,
)
from simulator.studies.aggregate.digest import LONGEST_TITLE, Digest
from simulator.studies.aggregate.open_questions import WHERE, PastDays

MOST_CHARTS = 6
MOST_DOTS = 8
# A chart reaches back this many times as far as the change does, so that the news can be seen on an old question.
_SPANS_CHARTED = 12
_TITLE_WIDTH = 60
_FAINT = "#bbbbbb"
_SHADE = "#f2f2f2"
_ARROW = {"arrowstyle": "-|>", "color": PALETTE[2], "shrinkA": 0, "shrinkB": 0, "mutation_scale": 8}
# An arrow lies this share of a row above its interval.
_ABOVE = 0.22
_BARS = np.array(list("▁▂▃▄▅▆▇█"))
# More would wrap on a phone.
_BARS_IN_A_LINE = 10


def _sparkline(values: Array, is_probability: bool) -> str:
    shown = values[np.linspace(0, len(values) - 1, _BARS_IN_A_LINE).round().astype(int)]
    if not is_probability:
        shown = (shown - shown.min()) / np.ptp(shown) if np.ptp(shown) else np.full(len(shown), 0.5)
    return "".join(_BARS[np.minimum(shown * len(_BARS), len(_BARS) - 1).astype(int)])


def sparklines(history: pd.DataFrame) -> pd.DataFrame:
    """Return each row's labels, with its `history` as a line of bars. Matplotlib would take minutes over hundreds."""
    keys = [*WHERE, "quantile"] if "quantile" in history else WHERE
    is_probability = history["probability"].notna().to_numpy()
    values = _pooled(history).to_numpy(float)
    days_of_each = history.groupby(keys, dropna=False, sort=False).indices.values()
    lines = [_sparkline(values[days], is_probability[days[0]]) for days in days_of_each]
    return history[keys].iloc[[days[0] for days in days_of_each]].assign(history=lines)


def _pooled(rows: pd.DataFrame) -> pd.Series:
    return rows["probability"].fillna(rows["value"]) if "value" in rows else rows["probability"]


def _title(row: pd.Series) -> str:
    return row["question"] if pd.isna(row["text"]) else row["text"]


def _label(row: pd.Series) -> str:
    option = "" if row["option"] == BINARY[0] else f"{row['option']}: "
    mark = "New: " if row["is_new"] else ""
    return f"{mark}{option}{cut_short(_title(row), LONGEST_TITLE)}"


def _draw_days(ax: Axes, days: pd.DataFrame, **style: Any) -> None:
    """Draw one row's history as steps, each centred on its day. A day without a forecast is a gap."""
    values = _pooled(days).set_axis(days["date"]).asfreq("D")
    edges = in_days(days["date"]).min() + np.arange(len(values) + 1) - 0.5
    ax.stairs(values, edges, baseline=None, **style)


def _label_axes(ax: Axes, headline: pd.Series, digest: Digest) -> None:
    from matplotlib.ticker import MaxNLocator

    ax.set_title(wrapped(_title(headline), _TITLE_WIDTH), fontsize="medium")
    ax.xaxis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
    ax.xaxis.set_major_formatter(lambda day, _: digest.day_in_words(int(day)))
    ax.tick_params(axis="x", labelsize="small")

    if pd.notna(headline["probability"]):
        ax.set(ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
        ax.set_ylabel("Probability" if headline["option"] == BINARY[0] else short(f'"{headline["option"]}"', 22))
        return
    ax.locator_params(axis="y", nbins=3)
    ax.set_ylabel("Median" if pd.isna(headline["unit"]) else short(f"Median, {headline['unit']}", 22))
    if digest.present.tournament.questions.set_index("question")["scale"][headline["question"]] == "date":
        ax.yaxis.set_major_formatter(lambda days, _: f"{as_moments(days):%Y-%m-%d}")


def _draw_question(ax: Axes, headline: pd.Series, days: pd.DataFrame, past: PastDays, colour: dict[str, str]) -> None:
    """Draw the headline's option or quantile by each source, and the other ones by its own."""
    entry = "option" if pd.notna(headline["probability"]) else "quantile"
    for (source, name), line in days.groupby(["source", entry], sort=False):
        if name == headline[entry]:
            _draw_days(
                ax,
                line,
                color=colour[source],
                linewidth=1.5,
                label=short(source) if len(colour) > 1 else None,
                zorder=3,
            )
        elif source == headline["source"]:
            _draw_days(ax, line, color=_FAINT, linewidth=0.8)
    news_began, end = min(past.since, past.final) + 0.5, past.final + 0.5
    ax.axvspan(news_began, end, color=_SHADE, zorder=0)
    ax.vlines(end, headline["low"], headline["high"], color=colour[headline["source"]], linewidth=3, alpha=0.45)


def history_figure(digest: Digest, history: pd.DataFrame) -> Figure:
    """Draw the recent days of the first few questions that have a history."""
    past = digest.past
    assert past
    headlines = digest.headlines[digest.headlines["question"].isin(history["question"])].head(MOST_CHARTS)
    sources = digest.table[["arm", "aggregator", "source"]].drop_duplicates()
    colour = colours(sources["source"])
    days = history[history["question"].isin(headlines["question"])].merge(sources)
    reach = pd.Timedelta(days=_SPANS_CHARTED * max(past.final - past.since, 1))
    days = days[days["date"] >= days["date"].groupby(days["question"]).transform("max") - reach]
    with house_style():
        figure, axes = panels(len(headlines), height=1.7)
        for ax, (_, headline) in zip(axes, headlines.iterrows(), strict=True):
            _draw_question(ax, headline, days[days["question"] == headline["question"]], past, colour)
            _label_axes(ax, headline, digest)
        share_legend(figure)
    return figure


def probability_figure(digest: Digest) -> Figure:
    """Draw the first few questions' probabilities, with their intervals and an arrow for each change."""
    headlines = digest.headlines.dropna(subset="probability")
    news = headlines[(headlines["move"] > 0) | headlines["is_new"]]
    shown = news if len(news) else headlines
    rows = shown.head(MOST_DOTS)
    labels = [_label(row) for _, row in rows.iterrows()]
    colour = [PALETTE[0]] * len(rows)
    with house_style():
        figure, [ax] = panels(1, height_for(len(rows)))
        dots(ax, labels, rows["probability"], colour)
        intervals(ax, rows["low"], rows["high"], colour)
        moved = np.flatnonzero(rows["move"] > 0)
        for row, (now, change) in zip(moved, rows[["probability", "change"]].to_numpy()[moved], strict=True):
            ax.annotate("", (now, row - _ABOVE), (now - change, row - _ABOVE), arrowprops=_ARROW)
        ax.set(xlim=(-0.02, 1.02), xlabel="Probability, with its 95% interval")
        if len(rows) < len(shown):
            ax.set_title(f"The first {len(rows)} questions")
    return figure
