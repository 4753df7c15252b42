"""Can a twin be trusted? Recovery of known parameters, and twins of the real sets: docs/studies/twins.md."""

import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd
from pages import excerpt, fill, interval, run_parts

import simulator
from simulator.evaluation.evaluate import evaluate
from simulator.report.sections.facts import FACTS

PAGE = "studies/twins.md"
RANKED = (
    "mean,median,geometric,harmonic,logodds,trimmed,hd-trimmed,neyman,"
    "extremized-logodds,platt,beta-pool,contribution,select-crowd,ridge,weighted-logodds"
)
MATCHED = ["Brier of the mean", "Brier of the average individual", "Brier of the market"]
UNTIMED_SETS = ("replication-markets", "general-knowledge", "replicats", "forecastbench")
# Each is a folder in PTSIM_DATA.
TIMED_SETS = ("predictionbook", "spf-recession", "metaculus-pros", "scicast")
SAW_THE_CROWD = ("predictionbook", "metaculus-pros")
RECOVERY_SEEDS = range(77, 97)
KNOWN = {
    "skill": 0.65,
    "neglect": 0.8,
    "calibration": 0.7,
    "bias": 0.5,
    "bias spread": 0.5,
    "noise": 0.7,
    "lure": 0.7,
    "remainder": 0.15,
    "base rate": 0.4,
}


def recovered(seed: int) -> pd.DataFrame:
    """The twin's parameters, for one simulated crowd of 100 people who each answer about 60 of 300 questions."""
    skill = KNOWN["skill"]
    world = {
        "seed": seed,
        "questions": {"count": 300, "one_shot": True, "multi_option": 0, "ordered": 0, "prior": [0.13, 0.75]},
        "evidence": {"early": 1, "remainder": KNOWN["remainder"], "overlap": 0.8, "lure": KNOWN["lure"]},
        "population": {
            "skill": {"distribution": "beta", "a": 5 * skill, "b": 5 * (1 - skill)},
            "specialisation": 0,
            "drift": 0,
            "neglect": KNOWN["neglect"],
            "calibration": {"distribution": "lognormal", "median": KNOWN["calibration"], "sigma": 0.3},
            "bias": {"distribution": "normal", "mean": KNOWN["bias"], "sd": KNOWN["bias spread"]},
            "noise": {"distribution": "lognormal", "median": KNOWN["noise"], "sigma": 0.3},
            "coverage": 0.2,
            "attrition": 0,
        },
        "arms": {"poll": {"size": 100}},
    }
    tournament, _ = simulator.simulate(world)
    found = simulator.twin(tournament, seed=seed + 1000).parameters.set_index("parameter").loc[list(KNOWN)]
    return found.assign(true=KNOWN)


def recovery() -> None:
    with ProcessPoolExecutor() as pool:
        found = pd.concat(pool.map(recovered, RECOVERY_SEEDS))
    by_parameter = found.groupby("parameter", sort=False)
    medians = by_parameter[["value", "low", "high"]].median()
    table = {
        "true": KNOWN,
        "fitted (range)": medians.apply(lambda row: interval(*row, digits=2), axis=1),
        f"pinned down, of {len(RECOVERY_SEEDS)}": by_parameter["pinned_down"].sum(),
    }
    fill(PAGE, "recovery", pd.DataFrame(table).reset_index(names="parameter"), 2)
    covered = found["true"].between(found["low"], found["high"]).sum()
    fill(PAGE, "covered", f"The ranges cover the truth in {covered} of {len(found)} cases.")


def mean_briers(tournaments: list[simulator.Tournament]) -> pd.Series:
    polls = (simulator.Tournament(each.questions, each.forecasts) for each in tournaments)
    scores = pd.concat(
        evaluate(poll, RANKED, seed=seed, details=False).question_scores for seed, poll in enumerate(polls)
    )
    return scores.groupby("aggregator")["brier"].mean()


def twin_of(name: str) -> tuple[float, pd.Series, pd.Series]:
    """The largest gap in a fitted Brier score, and each method's score on the real poll and on its twin."""
    twin = simulator.twin(name, workers=None)
    statistics = twin.statistics.set_index("statistic")
    matched = excerpt(statistics, statistics.index.intersection(MATCHED))
    gap = abs(matched["twin"] - matched["real"]).max()
    count = max(4, 1500 // twin.scenario["questions"]["count"])
    twins = [simulator.simulate(twin.scenario, replicate)[0] for replicate in range(1, min(count, 30) + 1)]
    return gap, mean_briers([simulator.read(name)] * 3), mean_briers(twins)


def real() -> None:
    gaps, actual, predicted = zip(*map(twin_of, UNTIMED_SETS), strict=True)
    rankings = []
    for name, gap, truth, guess in zip(UNTIMED_SETS, gaps, actual, predicted, strict=True):
        others = sum(twin.rank() for twin in predicted if twin is not guess)
        rankings.append(
            {
                "set": name,
                "largest gap in Brier score": f"{gap:.3f}",
                "rank correlation with its twin": truth.corr(guess, "spearman"),
                "with the other twins": truth.corr(others, "spearman"),
                "real rank of its twin's best": int(truth.rank()[guess.idxmin()]),
            }
        )
    fill(PAGE, "ranking", pd.DataFrame(rankings), 2)


def read_timed(name: str) -> simulator.Tournament:
    folder = Path(os.environ["PTSIM_DATA"]) / name
    if name == "metaculus-pros":
        # Its folder holds questions of other types too.
        return simulator.read(folder / "forecasts.csv.gz", folder / "questions.csv.gz")
    return simulator.read(folder)


def timed_twin(name: str) -> simulator.Twin:
    return simulator.twin(read_timed(name), shows_crowd=name in SAW_THE_CROWD, workers=None)


def timed() -> None:
    tables = {name: timed_twin(name).statistics.set_index("statistic") for name in TIMED_SETS}
    table = pd.concat(tables, names=["set"])
    fitted = table["fitted"]
    is_far = abs(table["twin"] - table["real"]) > 2 * table["twin_sd"]
    is_predicted_fact = ~fitted & table.index.isin(list(FACTS), level="statistic")
    table["status"] = fitted.map({True: "fitted", False: "predicted"})
    shown = excerpt(table, table.index[(fitted & is_far) | is_predicted_fact])
    fill(PAGE, "timed", shown[["status", "real", "twin"]].reset_index())
    close = f"{(fitted & ~is_far).sum()} of the {fitted.sum()} fitted statistics"
    fill(PAGE, "close", f"The twins come within two standard deviations of {close}.")


if __name__ == "__main__":
    run_parts(recovery, real, timed)
