"""Can a twin be trusted? Recovery of known parameters, and twins of the real sets: docs/studies/twins.md."""

import os
import time
from pathlib import Path

import pandas as pd
from pages import REAL_SETS, fill, run_parts

import simulator
from simulator.diagnostics.facts import FACTS, facts_of
from simulator.evaluation.evaluate import evaluate
from simulator.studies.twin.statistics import EARLY_AND_TRUE

PAGE = "studies/twins.md"
RANKED = (
    "mean,median,geometric,harmonic,logodds,trimmed,hd-trimmed,neyman,"
    "extremized-logodds,platt,beta-pool,contribution,select-crowd,ridge,weighted-logodds"
)
MATCHED = {"mean": "the mean", "individual": "the average individual", "market": "the market"}
# Each is a folder in PTSIM_DATA.
TIMED_SETS = ("predictionbook", "spf-recession", "metaculus-pros", "scicast")
SAW_THE_CROWD = ("predictionbook", "metaculus-pros")
BUNDLED = {"expert-panel": "metaculus-pros", "open-platform": "predictionbook"}
KNOWN = {
    "skill": 0.65,
    "calibration": 0.7,
    "bias": 0.5,
    "bias spread": 0.5,
    "noise": 0.7,
    "lure": 0.7,
    "remainder": 0.15,
    "base rate": 0.4,
}


def recovery() -> None:
    world = {
        "seed": 77,
        "questions": {"count": 1000, "one_shot": True, "multi_option": 0, "ordered": 0, "prior": [0.13, 0.75]},
        "evidence": {"early": 1, "remainder": KNOWN["remainder"], "overlap": 0.8, "lure": KNOWN["lure"]},
        "population": {
            "skill": {"distribution": "beta", "a": 5 * KNOWN["skill"], "b": 5 * (1 - KNOWN["skill"])},
            "calibration": {"distribution": "lognormal", "median": KNOWN["calibration"], "sigma": 0.3},
            "bias": {"distribution": "normal", "mean": KNOWN["bias"], "sd": KNOWN["bias spread"]},
            "noise": {"distribution": "lognormal", "median": KNOWN["noise"], "sigma": 0.3},
            "coverage": 0.2,
            "attrition": 0,
        },
        "arms": {"poll": {"size": 300}},
    }
    tournament, _ = simulator.simulate(world)
    found = simulator.twin(tournament).parameters.set_index("parameter").loc[list(KNOWN)]
    fill(PAGE, "recovery", found.assign(true=KNOWN)[["true", "value", "low", "high", "pinned_down"]].reset_index(), 2)


def mean_briers(tournaments: list[simulator.Tournament]) -> pd.Series:
    polls = (simulator.Tournament(each.questions, each.forecasts) for each in tournaments)
    scores = pd.concat(
        evaluate(poll, RANKED, seed=seed, details=False).question_scores for seed, poll in enumerate(polls)
    )
    return scores.groupby("aggregator")["brier"].mean()


def twin_of(name: str) -> tuple[dict[str, object], pd.Series, pd.Series]:
    started = time.process_time()
    twin = simulator.twin(name)
    row: dict[str, object] = {"set": name, "seconds": round(time.process_time() - started)}
    statistics = twin.statistics.set_index("statistic")
    for column, statistic in MATCHED.items():
        if f"Brier of {statistic}" in statistics.index:
            row[f"{column}: real, twin"] = "{real:.3f}, {twin:.3f}".format(**statistics.loc[f"Brier of {statistic}"])
    count = max(4, 1500 // twin.scenario["questions"]["count"])
    twins = [simulator.simulate(twin.scenario, replicate)[0] for replicate in range(1, min(count, 30) + 1)]
    return row, mean_briers([simulator.read(name)] * 3), mean_briers(twins)


def real() -> None:
    rows, actual, predicted = zip(*map(twin_of, REAL_SETS), strict=True)
    fill(PAGE, "match", pd.DataFrame(rows))
    rankings = []
    for name, truth, guess in zip(REAL_SETS, actual, predicted, strict=True):
        others = sum(twin.rank() for twin in predicted if twin is not guess)
        rankings.append(
            {
                "set": name,
                "rank correlation with its own twin": truth.corr(guess, "spearman"),
                "with the other sets' twins": truth.corr(others, "spearman"),
                "twin's best": guess.idxmin(),
                "its real rank, of 15": int(truth.rank()[guess.idxmin()]),
                "real best": truth.idxmin(),
            }
        )
    fill(PAGE, "ranking", pd.DataFrame(rankings), 2)


def read_timed(name: str) -> simulator.Tournament:
    folder = Path(os.environ["PTSIM_DATA"]) / name
    if name == "metaculus-pros":
        # Its folder holds questions of other types too.
        return simulator.read(folder / "forecasts.csv.gz", folder / "questions.csv.gz")
    return simulator.read(folder)


def facts_by_name(tournament: simulator.Tournament) -> pd.Series:
    return facts_of(tournament).set_index("fact")["value"]


def timed() -> None:
    sizes = []
    tables = []
    for name in TIMED_SETS:
        started = time.process_time()
        twin = simulator.twin(read_timed(name), shows_crowd=name in SAW_THE_CROWD)
        # The bundled scenarios take their values from these.
        print(name, twin.scenario)
        questions = twin.scenario["questions"]
        (arm,) = twin.scenario["arms"].values()
        size = {"people": arm["size"], "questions": questions["count"], "median days": round(questions["median_days"])}
        sizes.append({"set": name, "seconds": round(time.process_time() - started), **size})

        table = twin.statistics
        is_fact = table["statistic"].isin([*FACTS, EARLY_AND_TRUE])
        is_missed = table["fitted"] & (abs(table["twin"] - table["real"]) > 2 * table["twin_sd"])
        tables.append(table[is_fact | is_missed].assign(set=name))
    fill(PAGE, "sizes", pd.DataFrame(sizes))
    table = pd.concat(tables, ignore_index=True)
    table["role"] = table["fitted"].map({True: "fitted", False: "predicted"})
    fill(PAGE, "timed", table[["set", "statistic", "role", "real", "twin", "twin_sd"]])


def bundled() -> None:
    tables = []
    for name, real_set in BUNDLED.items():
        # The fit used the seeds 1 to 3.
        scenario = simulator.load_scenario(name, {"seed": 4})
        replicates = pd.DataFrame([facts_by_name(simulator.simulate(scenario, number)[0]) for number in range(1, 21)])
        table = facts_by_name(read_timed(real_set)).to_frame("real")
        table = table.assign(simulated=replicates.mean(), sd=replicates.std()).reset_index()
        table.insert(0, "scenario", name)
        tables.append(table)
    fill(PAGE, "bundled", pd.concat(tables, ignore_index=True))


if __name__ == "__main__":
    run_parts(recovery, real, timed, bundled)
