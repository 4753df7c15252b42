"""The markets-vs-polls paper beside its simulation: docs/studies/markets-vs-polls.md. Parts: year2, year3, timid."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pages import DOCS, fill, interval, run_parts

import simulator
from simulator import Forecaster, LimitOrder, Venue, Visit
from simulator.diagnostics.calibration import THIRDS, reliability
from simulator.diagnostics.comparison import GJP_STEPS
from simulator.diagnostics.days import ScoredDays
from simulator.diagnostics.facts import FACTS, facts_of
from simulator.evaluation.baseline import Key
from simulator.evaluation.differences import mean_estimate
from simulator.evaluation.evaluate import evaluate
from simulator.model.odds import chances, logit, sigmoid
from simulator.model.trading import SLIP, Quote, going_price, order_for, quote_from
from simulator.plots.drawing import BRIER, colours
from simulator.report.figures import house_style, panels, share_legend

PAGE = "studies/markets-vs-polls.md"
# The model was tuned on seed 900.
SEED = 2027
REPLICATES = 20
ARMS = ("market", "team", "independent")
PLAIN = "Brier: last price or simple mean"
# The method whose lead over the market was looked at in tuning, in place of gjp's.
STAND_IN = "recency-median"
TREATED_PRICES = ("smoothed-price", "extremized-price")

# Each measure's published values in the order of ARMS, and the arms in which the model was tuned on it.
YEAR_2 = {
    PLAIN: ((0.214, 0.274, 0.307), ARMS),
    "forecasters per question": ((136, 228, 299), ARMS),
    "actions per question": ((260, 473, 491), ARMS),
    "share of activity from the top 5%": (("over 0.5", "under 0.3", "under 0.3"), ARMS),
    "calibration error before extremizing": ((0.009, 0.029, 0.034), ["market"]),
    "calibration error after": ((None, 0.010, 0.008), []),
    "Brier: gjp": ((None, 0.187, 0.195), []),
    "gjp's lead over the market": ((None, 0.027, 0.019), []),
}
YEAR_3 = {
    PLAIN: ((0.24, 0.22, 0.31), []),
    "Brier: gjp": ((None, 0.18, 0.25), []),
    "gjp's lead over the market": ((None, 0.06, -0.01), []),
}
# Each fact's arm, its value in real tournaments, and whether the model was tuned on it.
REAL_FACTS = {
    "share_true": ("", "GJP 0.25", "fitted"),
    "share_early": ("", "GJP 0.19", "fitted"),
    "true_if_early": ("", "GJP 0.90", "1 by construction"),
    "true_if_on_time": ("", "GJP 0.10", "follows from those"),
    "slope": ("market", "SciCast 1.12", "fitted"),
    "intercept": ("market", "SciCast -0.44", "predicted"),
    "brier_first_third": ("market", "SciCast 0.187", "predicted"),
    "brier_middle_third": ("market", "SciCast 0.138", "predicted"),
    "brier_last_third": ("market", "SciCast 0.096", "predicted"),
    "move_correlation": ("market", "SciCast -0.17", "predicted"),
    "updates_toward_no": ("independent", "0.53, 0.58, 0.57", "predicted"),
    "disagreement": ("independent", "0.15, 0.14, 0.06", "predicted"),
    "brier_ratio": ("independent", "0.80, 0.74, 0.95", "predicted"),
}


class AveragesLastPrice(Forecaster):
    """Takes the last price for a rival estimate, and averages it with their own."""

    def price(self, quote: Quote, base_rate: float) -> float:
        return quote.last / 100

    def trade(self, visit: Visit, belief: list[float], venue: Venue) -> list[LimitOrder]:
        question = visit.notes.question
        days_left = question.deadline + 1 - visit.time
        slip = SLIP * (1 - self.traits.trading_skill) * visit.slip
        values = []
        quotes = list(map(quote_from, venue.quotes))
        for chance, quote, base_rate in zip(chances(belief), quotes, question.base_rates, strict=True):
            z = logit(chance)
            price = self.price(quote, base_rate)
            if not np.isnan(price):
                z += self.deference(visit) * (logit(price) - z)
            values.append(100 * sigmoid(z + slip))
        visit.notes.values = values
        cash = self.account.cash / len(quotes)
        orders = []
        for option, (quote, value) in enumerate(zip(quotes, values, strict=True)):
            held = venue.position(self.account, option).contracts
            orders.append(order_for(self.traits, option, quote, value, cash, held, days_left))
        return [order for order in orders if order.quantity]


class AveragesGoingPrice(AveragesLastPrice):
    def price(self, quote: Quote, base_rate: float) -> float:
        return going_price(quote, base_rate)


MARKET_ALONE = {
    "seasons": 1,
    "arms.independent": None,
    "arms.team": None,
    "arms.market.first_season": 1,
    "evaluation.protocol": None,
    "aggregators": "last-price",
}
NAIVE = {"population.agent": AveragesLastPrice, "population.impatience.median": 0.15}
SUSPECTS: dict[str, dict[str, Any]] = {
    "Traders average belief with the last price, and want 15% a year": NAIVE,
    "... with a thousand times the cash": NAIVE | {"arms.market.cash": 100_000},
    "... with no deference to the price": NAIVE | {"population.conformity": 0},
    "... with a market maker": NAIVE | {"arms.market.market_maker.contracts": 5},
    "... with only yes/no questions, so nothing to arbitrage": NAIVE
    | {"questions.ordered": 0, "questions.multi_option": 0},
    "They want 3% a year": {"population.agent": AveragesLastPrice},
    "They also read the book": {"population.agent": AveragesGoingPrice},
    "They also count only the surprise in their belief: **the model**": {},
}


def calibration_error(days: ScoredDays, key: Key) -> float:
    """Binned, as in the paper."""
    events = days.events(days.forecast(key))
    bins = reliability(events)
    return events.weight.sum() * bins["share"] @ (bins["forecast"] - bins["observed"]) ** 2


def team_lead(days: ScoredDays, method: str) -> dict[tuple[str, str], float]:
    """The teams' lead over the market, by length of question and third of its life."""
    market = days.brier(Key("market", "last-price"))
    team = days.brier(Key("team", method))
    cases = days.cases
    median = cases.groupby("question")["days"].first().median()
    length = np.where(cases["days"] > median, "long", "short")
    third = np.array(THIRDS)[(3 * cases["life"]).astype(int)]
    leads = cases.assign(lead=market - team, length=length, third=third)
    by_question = leads.groupby(["length", "third", "question"])["lead"].mean()
    means = by_question.groupby(["length", "third"]).mean()
    return {(f"{method} {length}", third): lead for (length, third), lead in means.items()}


def measure(name: str, overrides: dict[str, Any], replicate: int) -> dict[tuple[str, str], float]:
    scenario = simulator.load_scenario(name, {"seed": SEED} | overrides)
    tournament, _ = simulator.simulate(scenario, replicate)
    evaluation = evaluate(tournament, scenario.aggregators, scenario.evaluation, None, between_arms=False)
    days = ScoredDays(evaluation.predictions, tournament)
    brier = evaluation.aggregator_scores.set_index(["arm", "aggregator"])["brier"]

    found = {(label, arm): value for (arm, label), value in brier.items()}
    found |= {(fact, arm): value for arm, fact, value in facts_of(tournament).fillna({"arm": ""}).to_numpy()}
    for arm, activity in evaluation.activity.set_index("arm").iterrows():
        plain = Key(arm, "last-price" if arm == "market" else "mean")
        unextremized = Key(arm, "last-price" if arm == "market" else "unextremized")
        found[PLAIN, arm] = brier[plain]
        found["forecasters per question", arm] = activity["forecasters_per_question"]
        found["actions per question", arm] = activity["actions_per_question"]
        found["share of activity from the top 5%", arm] = activity["top_5_percent_share"]
        if unextremized in brier:
            found["calibration error before extremizing", arm] = calibration_error(days, unextremized)
    for arm in scenario.polls:
        found["Brier: gjp", arm] = brier[arm, "gjp"]
        found["gjp's lead over the market", arm] = brier["market", "last-price"] - brier[arm, "gjp"]
        found["calibration error after", arm] = calibration_error(days, Key(arm, "gjp"))
    for method in (STAND_IN, "gjp"):
        if ("team", method) in brier:
            found |= team_lead(days, method)
    return found


def replicates(name: str, count: int, overrides: dict[str, Any]) -> pd.DataFrame:
    with ProcessPoolExecutor() as pool:
        return pd.DataFrame(pool.map(partial(measure, name, overrides), range(1, count + 1)))


def summary(values: pd.Series, digits: int = 3) -> str:
    estimate = mean_estimate(values.to_numpy())
    return interval(estimate.value, estimate.low, estimate.high, 0 if estimate.value > 10 else digits)


def beside_the_paper(runs: pd.DataFrame, published: dict[str, Any]) -> pd.DataFrame:
    rows = []
    for name, (values, tuned) in published.items():
        for arm, value in zip(ARMS, values, strict=True):
            if value is not None:
                status = "fitted" if arm in tuned else "predicted"
                rows.append((name, arm, str(value), summary(runs[name, arm]), status))
    return pd.DataFrame(rows, columns=["measure", "arm", "paper", "simulated (95% interval)", "status"])


def beside_real_facts(runs: pd.DataFrame) -> pd.DataFrame:
    rows = [(FACTS[fact], real, summary(runs[fact, arm]), status) for fact, (arm, real, status) in REAL_FACTS.items()]
    return pd.DataFrame(rows, columns=["fact", "real", "simulated (95% interval)", "status"])


def lead_by_thirds(runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for method in (STAND_IN, "gjp"):
        for length in ("short", "long"):
            leads = {f"{third} third": summary(runs[f"{method} {length}", third]) for third in THIRDS}
            rows.append({"method": f"`{method}`", "questions": length} | leads)
    return pd.DataFrame(rows)


def gains(runs: pd.DataFrame) -> pd.DataFrame:
    """How much lower each method's Brier score is than the simple mean's, or the last price's."""
    methods = [(arm, method) for arm in ARMS[1:] for method in GJP_STEPS if method != "mean"]
    methods += [("market", method) for method in TREATED_PRICES]
    rows = [(arm, f"`{method}`", summary(runs[PLAIN, arm] - runs[method, arm])) for arm, method in methods]
    return pd.DataFrame(rows, columns=["arm", "method", "gain (95% interval)"])


def draw_ladder(runs: pd.DataFrame) -> None:
    colour = colours(reversed(ARMS))
    plain = dict(zip(ARMS, YEAR_2[PLAIN][0], strict=True))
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
    methods = [*GJP_STEPS, "unextremized=gjp(a=1)", STAND_IN, *TREATED_PRICES]
    runs = replicates("markets-vs-polls", REPLICATES, {"aggregators": methods})
    fill(PAGE, "year2", beside_the_paper(runs, YEAR_2))
    fill(PAGE, "gains", gains(runs))
    fill(PAGE, "thirds", lead_by_thirds(runs))
    fill(PAGE, "facts", beside_real_facts(runs))
    draw_ladder(runs)


def year3() -> None:
    runs = replicates("markets-vs-polls-year3", REPLICATES, {"aggregators": "mean,gjp"})
    fill(PAGE, "year3", beside_the_paper(runs, YEAR_3))


def timid() -> None:
    cases = {suspect: replicates("markets-vs-polls", 6, MARKET_ALONE | change) for suspect, change in SUSPECTS.items()}
    naive = next(iter(cases.values()))
    rows = []
    for suspect, runs in cases.items():
        slopes = runs["slope", "market"]
        change = "" if runs is naive else summary(slopes - naive["slope", "market"], 2)
        error = runs["calibration error before extremizing", "market"].mean()
        rows.append((suspect, f"{slopes.mean():.2f}", change, error, runs[PLAIN, "market"].mean()))
    columns = ["market", "slope", "change (95% interval)", "calibration error", "Brier"]
    fill(PAGE, "timid", pd.DataFrame(rows, columns=columns))


if __name__ == "__main__":
    run_parts(year2, year3, timid)
