"""Sections on who took part, who had influence and who did best."""

import numpy as np
import pandas as pd

from simulator.aggregators.gjp import weigh
from simulator.evaluation.activity import actions
from simulator.report.drawing import DASHES, Section, legend, panels
from simulator.report.study import Study


def influence(study: Study, arm: str) -> pd.Series:
    """Each person's share of gjp's weight in a poll, or of the money put up in a market's trades."""
    if arm in study.polls and arm in study.panels:
        panel, values = study.panels[arm], study.gjp_values(arm)
        kept, weights = weigh(panel, values["decay"], values["gamma"], values["beta"], values.get("min_kept", 1))
        weights = np.bincount(kept, weights, len(panel.entries))
        shares = pd.Series(
            panel.by_forecaster(weights * (panel.weights / panel.sum(weights))[panel.entries.row]), panel.names
        )
        shares = shares.iloc[np.unique(panel.entries.forecaster)]
    else:
        trades = study.tournament.trades
        trades = trades[(trades["arm"] == arm) & trades["question"].isin(study.cases["question"].unique())]
        stakes = (("buyer", trades["price"]), ("seller", 1 - trades["price"]))
        shares = (
            pd.concat([(price * trades["quantity"]).set_axis(trades[side].astype(str)) for side, price in stakes])
            .groupby(level=0)
            .sum()
        )
    return (shares / shares.sum()).sort_values(ascending=False)


def participation(study: Study) -> Section | None:
    table = study.table("activity")
    table = table[table["people"] > 1]
    if table.empty:
        return None
    figure, axes = panels(2 + study.daily, 2.8)
    questions, top = np.isin(study.calendar.ids, study.cases["question"].unique()), []
    for number, arm in enumerate(table["arm"]):
        style = {"color": study.colours[arm], "linestyle": DASHES[number % len(DASHES)], "label": arm}
        made, shares = actions(study.tournament, arm, questions), influence(study, arm)
        for panel, values, name in zip(
            axes,
            (made["forecaster"].value_counts().loc[lambda n: n > 0], shares),
            ("activity", "influence"),
            strict=False,
        ):
            panel.plot(np.linspace(0, 1, len(values) + 1), np.append(0, values.cumsum() / values.sum()), **style)
            panel.set(xlabel="Share of people, from the top", ylabel=f"Share of {name}")
        if study.daily:
            last = made.groupby("forecaster", observed=True)["day"].max().sort_values() - made["day"].min()
            axes[2].plot([0, *last], np.linspace(1, 0, len(last) + 1), **style)
            axes[2].set(xlabel="Day", ylabel="Share yet to make their last move")
        top.append(shares.head(20).sum() if len(shares) else np.nan)
    legend(figure)
    text = (
        "Actions are forecasts or orders, one a person a question a day. Influence is "
        "gjp's weight in a poll, and money put up in a market."
    )
    return Section(
        "Activity, attrition and influence",
        text,
        {"activity": table.assign(top_20_influence=top).dropna(axis=1, how="all")},
        {"activity": figure},
    )


def leaderboards(study: Study) -> Section | None:
    tables = {
        name: table.sort_values("rank", kind="stable").dropna(axis=1, how="all")
        for name in ("leaderboard", "teams")
        if len(table := study.table(name))
    }
    text = (
        "versus_crowd is a poll member's Brier score (0 to 2) less the average individual's on the same days. "
        "relative_brier is that times their coverage, so that absence earns nothing; lower is better. "
        "A team is its median member, and traders go by net worth in dollars. "
        "Those who answered few questions are not ranked."
    )
    return Section("Leaderboards", text, tables) if tables else None


def questions(study: Study) -> Section:
    facts = study.tournament.questions.set_index("question")[["text", "outcome"]].dropna(axis=1, how="all")
    briers = (
        pd.DataFrame({"/".join(key): study.brier(study.forecast(key)) for key in study.featured})
        .groupby(study.cases["question"])
        .mean()
    )
    table = briers.loc[briers.mean(axis=1).sort_values(ascending=False).index]
    return Section(
        "Questions, hardest first",
        "Mean Brier score (0 to 2).",
        {"questions": pd.concat([facts.loc[table.index], table], axis=1).reset_index()},
    )
