"""Can a twin be trusted? Recovery of known parameters, and twins of the real sets: docs/studies/twins.md."""

import time
from concurrent.futures import ProcessPoolExecutor

import pandas as pd
from pages import REAL_SETS, fill, run_parts

import simulator
from simulator.evaluation.evaluate import evaluate

PAGE = "studies/twins.md"
RANKED = (
    "mean,median,geometric,harmonic,logodds,trimmed,hd-trimmed,neyman,"
    "extremized-logodds,platt,beta-pool,contribution,select-crowd,ridge,weighted-logodds"
)
MATCHED = {"mean": "the mean", "individual": "the average individual", "market": "the market"}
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
    started = time.perf_counter()
    twin = simulator.twin(name)
    row: dict[str, object] = {"set": name, "seconds": round(time.perf_counter() - started)}
    statistics = twin.statistics.set_index("statistic")
    for column, statistic in MATCHED.items():
        if f"Brier of {statistic}" in statistics.index:
            row[f"{column}: real, twin"] = "{real:.3f}, {twin:.3f}".format(**statistics.loc[f"Brier of {statistic}"])
    count = max(4, 1500 // twin.scenario["questions"]["count"])
    twins = [simulator.simulate(twin.scenario, replicate)[0] for replicate in range(1, min(count, 30) + 1)]
    return row, mean_briers([simulator.read(name)] * 3), mean_briers(twins)


def real() -> None:
    with ProcessPoolExecutor() as pool:
        rows, actual, predicted = zip(*pool.map(twin_of, REAL_SETS), strict=True)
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


if __name__ == "__main__":
    run_parts(recovery, real)
