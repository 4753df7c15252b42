"""What a twin copies from the data as it is, and how fitted values become a scenario."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from simulator.data.tournament import Tournament
from simulator.studies.twin.moments import Crowd

# Fitting uses a stand-in crowd: many people and questions, for steady statistics, but few answers each, for speed.
FIT_PEOPLE, FIT_QUESTIONS, FIT_ANSWERS, FIT_TRADES = 300, 500, 24, 40


def _beta(mean: float, concentration: float) -> dict[str, Any]:
    return {"distribution": "beta", "a": mean * concentration, "b": (1 - mean) * concentration}


def _rounded(content: Any) -> Any:
    if isinstance(content, dict):
        return {name: _rounded(value) for name, value in content.items()}
    if isinstance(content, list):
        return [_rounded(value) for value in content]
    return float(f"{content:.4g}") if isinstance(content, float) else content


class Shape:
    def __init__(self, tournament: Tournament, crowd: Crowd) -> None:
        timeline, calendar = crowd.timeline, crowd.world.calendar
        used = np.isin(calendar.ids, crowd.panel.questions)
        pairs = timeline.answer_start[used[timeline.question[timeline.answer_start]]]
        shares = np.unique(timeline.person[pairs], return_counts=True)[1] / used.sum()
        self.timed, self.people, self.coverage = timeline.timed, len(shares), float(shares.mean())
        # The variance in coverage beyond what chance gives.
        chance = self.coverage * (1 - self.coverage)
        self.coverage_variance = min(shares.var() - chance / used.sum(), 0.9 * chance)

        several, days = calendar.widths[used] > 1, calendar.days_open[used]
        self.questions: dict[str, Any] = {
            "count": int(used.sum()),
            "one_shot": not self.timed,
            "multi_option": float(np.floor(1000 * (several & ~calendar.ordered[used]).mean()) / 1000),
            "ordered": float(np.floor(1000 * (several & calendar.ordered[used]).mean()) / 1000),
        }
        if self.timed:
            season = int(np.clip(calendar.last[used].max() - calendar.first[used].min() + 1, 2, 3650))
            self.questions |= {
                "season_days": season,
                "median_days": float(np.median(days)),
                "duration_sigma": float(np.log(days).std()),
            }
        p = crowd.panel.entries.probability
        self.rounding = next(
            (step for step in (0.1, 0.05, 0.01) if (abs(p / step - np.round(p / step)) < 1e-6).mean() > 0.8), 0.0
        )
        prices = tournament.prices[tournament.prices["arm"] == next(iter(tournament.markets), None)]
        self.trades = len(prices) / max(prices["question"].nunique(), 1) if crowd.price is not None else 0

    def _arms(self, people: int, coverage: float, trades: float) -> dict[str, Any]:
        arms: dict[str, Any] = {"poll": {"kind": "poll", "size": people}}
        if trades:
            share = min(trades / people, 1) / coverage
            arms["market"] = {"kind": "cda", "size": people, "participation": {"coverage": float(share)}}
        return arms

    def scenario(self, values: dict[str, float], for_fitting: bool = False) -> dict[str, Any]:
        people, coverage, trades, questions = self.people, self.coverage, self.trades, dict(self.questions)
        spread_out: Any = coverage
        if for_fitting:
            people, trades = FIT_PEOPLE, min(trades, FIT_TRADES)
            spread_out = coverage = min(self.people * coverage, FIT_ANSWERS) / people
            questions["count"] = FIT_QUESTIONS // (2 if self.timed else 1)
        elif self.coverage_variance > 1e-4:
            spread_out = _beta(coverage, coverage * (1 - coverage) / self.coverage_variance - 1)
        ends = logit(values["base rate"]) + values["prior width"] * np.array([-1.5, 1.5])
        population = {
            "skill": _beta(values["skill"], values["skill concentration"]),
            "calibration": {
                "distribution": "lognormal",
                "median": values["calibration"],
                "sigma": values["calibration spread"],
            },
            "bias": {"distribution": "normal", "mean": values["bias"], "sd": values["bias spread"]},
            "noise": {"distribution": "lognormal", "median": values["noise"], "sigma": values["noise spread"]},
            "coverage": spread_out,
            "attrition": 0.0,
            "rounding": self.rounding,
            "correlations": {"skill": {"noise": -0.3}},
        }
        if "activity" in values:
            population["activity"] = {
                "distribution": "lognormal",
                "median": min(values["activity"] * 100 / questions["median_days"] / 2, 100),
                "sigma": 1.0,
            }
        if "conformity" in values:
            population["conformity"] = _beta(values["conformity"], 7)
        evidence = {name: values[name] for name in ("remainder", "overlap", "lure")} | {
            "early": values.get("early", 1.0)
        }
        return _rounded(
            {
                "questions": questions | {"prior": expit(ends).clip(0.001, 0.999).tolist()},
                "evidence": evidence,
                "population": population,
                "arms": self._arms(people, coverage, trades),
                "aggregators": ["mean", "median", "logodds", "neyman", "platt", "ridge"],
            }
        )
