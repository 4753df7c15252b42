"""The markets-vs-polls paper beside its simulation: docs/studies/markets-vs-polls.md. Parts: year2, year3, timing."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pages import DOCS, fill, interval, run_parts

import simulator
from simulator.diagnostics.calibration import THIRDS, reliability
from simulator.diagnostics.comparison import GJP_STEPS
from simulator.diagnostics.days import ScoredDays
from simulator.evaluation.baseline import Key
from simulator.evaluation.differences import mean_estimate
from simulator.evaluation.evaluate import evaluate
from simulator.plots.drawing import BRIER, colours
from simulator.report.figures import house_style, panels, share_legend

PAGE = "studies/markets-vs-polls.md"
# The model was tuned on seeds 900 to 909.
SEED = 2026
ARMS = ("market", "team", "independent")
# Each measure's published values in the order of ARMS, and whether the model was tuned on it.
YEAR_2 = {
    "Brier: last price or simple mean": ((0.214, 0.274, 0.307), "fitted"),
    "Brier: gjp": ((None, 0.187, 0.195), "predicted"),
    "calibration error before extremizing": ((0.009, 0.029, 0.034), "predicted"),
    "calibration error after": ((None, 0.010, 0.008), "predicted"),
    "forecasters per question": ((136, 228, 299), "fitted"),
    "actions per question": ((260, 473, 491), "fitted"),
    "share of activity from the top 5%": (("over 0.5", "under 0.3", "under 0.3"), "looked at in tuning"),
}
YEAR_3 = {
    "Brier: last price or simple mean": ((0.24, 0.22, 0.31), "predicted"),
    "Brier: gjp": ((None, 0.18, 0.25), "predicted"),
}
MECHANISMS: dict[str, dict[str, Any]] = {
    "traders demand 100% a year, not 15%": {"population.impatience.median": 1.0},
    "traders stay out of distant contracts": {"population.agent": f"{Path(__file__).parent}/reluctant.py:Reluctant"},
}


def calibration_error(days: ScoredDays, key: Key) -> float:
    """Binned, as in the paper."""
    events = days.events(days.forecast(key))
    bins = reliability(events)
    return events.weight.sum() * bins["share"] @ (bins["forecast"] - bins["observed"]) ** 2


def team_lead(days: ScoredDays) -> dict[tuple[str, str], float]:
    """The teams' lead over the market, by length of question and third of its life."""
    # Regret has the same expected differences as the Brier score, with less luck.
    market = days.layout.brier(days.forecast(Key("market", "last-price")), days.oracle)
    team = days.layout.brier(days.forecast(Key("team", "gjp")), days.oracle)
    cases = days.cases
    median = cases.groupby("question")["days"].first().median()
    length = np.where(cases["days"] > median, "long", "short")
    third = np.array(THIRDS)[(3 * cases["life"]).astype(int)]
    leads = cases.assign(lead=market - team, length=length, third=third)
    by_question = leads.groupby(["length", "third", "question"])["lead"].mean()
    return by_question.groupby(["length", "third"]).mean().to_dict()


def measure(name: str, overrides: dict[str, Any], replicate: int) -> dict[tuple[str, str], float]:
    scenario = simulator.load_scenario(name, {"seed": SEED} | overrides)
    tournament, truth = simulator.simulate(scenario, replicate)
    evaluation = evaluate(tournament, scenario.aggregators, scenario.evaluation, truth, between_arms=False)
    days = ScoredDays(evaluation.predictions, tournament)
    brier = evaluation.aggregator_scores.set_index(["arm", "aggregator"])["brier"]
    activity = evaluation.activity.set_index("arm")

    found = {(label, arm): value for (arm, label), value in brier.items()}
    for arm in ARMS:
        plain = Key(arm, "last-price" if arm == "market" else "mean")
        unextremized = Key(arm, "last-price" if arm == "market" else "unextremized")
        found["Brier: last price or simple mean", arm] = brier[plain]
        found["Brier: gjp", arm] = brier[arm, "gjp"]
        found["lead", arm] = brier["market", "last-price"] - brier[arm, "gjp"]
        found["calibration error after", arm] = calibration_error(days, Key(arm, "gjp"))
        if unextremized in brier:
            found["calibration error before extremizing", arm] = calibration_error(days, unextremized)
        found["forecasters per question", arm] = activity.at[arm, "forecasters_per_question"]
        found["actions per question", arm] = activity.at[arm, "actions_per_question"]
        found["share of activity from the top 5%", arm] = activity.at[arm, "top_5_percent_share"]
    return found | team_lead(days)


def replicates(name: str, count: int, overrides: dict[str, Any]) -> pd.DataFrame:
    with ProcessPoolExecutor() as pool:
        return pd.DataFrame(pool.map(partial(measure, name, overrides), range(1, count + 1)))


def summary(values: pd.Series) -> str:
    estimate = mean_estimate(values.to_numpy())
    return interval(estimate.value, estimate.low, estimate.high, 0 if estimate.value > 10 else 3)


def beside_the_paper(runs: pd.DataFrame, published: dict[str, Any], leads: tuple[float, float]) -> pd.DataFrame:
    rows = [
        (name, arm, str(value), summary(runs[name, arm]), status)
        for name, (values, status) in published.items()
        for arm, value in zip(ARMS, values, strict=True)
        if value is not None
    ]
    rows += [
        ("gjp's lead over the market", arm, str(lead), summary(runs["lead", arm]), "predicted")
        for arm, lead in zip(ARMS[1:], leads, strict=True)
    ]
    return pd.DataFrame(rows, columns=["measure", "arm", "paper", "simulated (95% interval)", "status"])


def lead_by_thirds(runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for length in ("short", "long"):
        leads = {f"{third} third": summary(runs[length, third]) for third in THIRDS}
        rows.append({"questions": length} | leads)
    return pd.DataFrame(rows)


def draw_ladder(runs: pd.DataFrame) -> None:
    colour = colours(reversed(ARMS))
    plain = dict(zip(ARMS, YEAR_2["Brier: last price or simple mean"][0], strict=True))
    full = dict(zip(ARMS, YEAR_2["Brier: gjp"][0], strict=True))
    x = np.arange(len(GJP_STEPS))
    status = {name: "fitted" if name == "mean" else "predicted" for name in GJP_STEPS}
    with house_style():
        figure, (ax,) = panels(1, 2.9)
        for arm, shift, marker in (("independent", -0.08, "o"), ("team", 0.08, "s")):
            steps = [mean_estimate(runs[name, arm].to_numpy()) for name in GJP_STEPS]
            heights = [step.value for step in steps]
            margins = [step.margin for step in steps]
            ax.errorbar(x + shift, heights, margins, fmt=marker, markersize=6, color=colour[arm], label=f"{arm} poll")
            ends = x[[0, -1]] + 2.2 * shift
            ax.plot(ends, [plain[arm], full[arm]], "x", markersize=7, color=colour[arm], label=f"{arm}, published")
        ax.axhline(runs["last-price", "market"].mean(), color=colour["market"], label="market")
        ax.axhline(plain["market"], color=colour["market"], linestyle=":", label="market, published")
        ax.set_xticks(x, [f"{step}\n({status[name]})" for name, step in GJP_STEPS.items()])
        ax.set(ylabel=BRIER, xlabel="How the poll is aggregated")
        share_legend(figure, most_columns=3)
        figure.savefig(DOCS / "studies" / "ladder.png", dpi=130)


def year2() -> None:
    runs = replicates("markets-vs-polls", 20, {"aggregators": [*GJP_STEPS, "unextremized=gjp(a=1)"]})
    fill(PAGE, "year2", beside_the_paper(runs, YEAR_2, (0.027, 0.019)))
    fill(PAGE, "thirds", lead_by_thirds(runs))
    draw_ladder(runs)


def year3() -> None:
    runs = replicates("markets-vs-polls-year3", 20, {"aggregators": "mean,gjp"})
    fill(PAGE, "year3", beside_the_paper(runs, YEAR_3, (0.06, -0.01)))


def timing() -> None:
    leads = {}
    for model, change in MECHANISMS.items():
        runs = replicates("markets-vs-polls", 5, change | {"aggregators": "mean,gjp"})
        leads[model] = lead_by_thirds(runs)
    fill(PAGE, "mechanisms", pd.concat(leads, names=["model"]).reset_index("model"))


if __name__ == "__main__":
    run_parts(year2, year3, timing)
