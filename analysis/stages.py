"""The stages paper on real and simulated people: docs/studies/stages.md. The last line lists the parts."""

import time
from itertools import pairwise
from typing import Any

import pandas as pd
from pages import fill, interval, mean_with_interval, run_parts
from stages_fitted import CHANGES, FEWER, LADDER, SEEDS, crowd_scores
from stages_real import BLOCKS, SINGLE, as_in_the_paper, claim_scores, networks, with_borg, with_gradient

import simulator
from simulator.aggregators.means import TRANSFORMS
from simulator.report.sections.stages import stage_differences

PAGE = "studies/stages.md"
SCENARIO = "stages-of-wisdom"
REFITS = 100
# Brier score (0 to 1) and accuracy, where the paper's text gives them.
PUBLISHED = {
    "geometric": (0.143, 0.829),
    "weighted-geometric": (0.141, 0.841),
    "weighted-logodds": (0.140, 0.800),
    "mhk-logodds": (0.119, None),
    "mhk-geometric": (None, 0.872),
    "mlp": (0.068, 0.913),
    "lstm": (0.076, 0.906),
}
TUNED_ON = (*TRANSFORMS, "best-individual")
SPLITS = range(1, 6)
NETWORK_SEEDS = range(10)
BORG_EVALUATIONS = 2000
MORE_EVALUATIONS = 10_000
STAGES = {
    "simple means": list(TRANSFORMS),
    "weighted means": [f"weighted-{mean}" for mean in TRANSFORMS],
    "MHK": [f"mhk-{mean}" for mean in TRANSFORMS],
    "networks": ["mlp", "lstm"],
}


def beside_the_paper(scores: pd.DataFrame) -> pd.DataFrame:
    paper = pd.DataFrame(PUBLISHED, ["brier", "accuracy"], dtype=float).T.reindex(scores["aggregator"])
    columns = {
        "method": scores["aggregator"],
        "status": ["fitted" if name in TUNED_ON else "predicted" for name in scores["aggregator"]],
        "paper Brier": paper["brier"].to_numpy(),
        "simulated Brier": scores["brier_half"],
        "paper accuracy": paper["accuracy"].to_numpy(),
        "simulated accuracy": scores["accuracy"],
    }
    return pd.DataFrame(columns)


def spread_over(procedure: str, result: simulator.Result) -> pd.Series:
    """By method, the middle 95% of its draws, on the paper's scale of 0 to 1."""
    rows = result.uncertainty[result.uncertainty["procedure"] == procedure].set_index("aggregator")
    return (rows["brier_low"] / 2).map("{:.3f} to ".format) + (rows["brier_high"] / 2).map("{:.3f}".format)


def halved(row: dict[str, Any], name: str) -> tuple[float, str]:
    """A value on the data and over the resamples, on the paper's scale of 0 to 1."""
    return row[name] / 2, interval(row[f"{name}_mean"] / 2, row[f"{name}_low"] / 2, row[f"{name}_high"] / 2)


def by_claim(runs: list[pd.DataFrame], rule: str) -> pd.DataFrame:
    """Claims by methods. Splits are averaged first, since they are no new evidence."""
    return pd.concat(runs).pivot_table(rule, "question", "aggregator", sort=False)


def borg_runs(name: str, evaluations: int) -> list[pd.DataFrame]:
    runs = [claim_scores(with_borg(name, evaluations, 1), block, 1) for block in BLOCKS]
    return [scores[scores["aggregator"] == name] for scores in runs]


def real_scores(rule: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """With the gradient fitter, and with Borg in its place."""
    in_blocks = [claim_scores(with_gradient(split), block, split) for split in SPLITS for block in BLOCKS]
    together = [claim_scores(networks(split), None, split) for split in SPLITS]
    scores = by_claim(in_blocks, rule)
    for name in STAGES["networks"]:
        scores[f"{name}, all blocks together"] = by_claim(together, rule)[name]
    searched = [*STAGES["weighted means"], *STAGES["MHK"]]
    return scores, by_claim([run for name in searched for run in borg_runs(name, BORG_EVALUATIONS)], rule)


def ladder(scores: pd.DataFrame) -> dict[str, str]:
    """Each stage's mean score less the one before."""
    levels = {stage: scores[names].mean(axis=1) for stage, names in STAGES.items()}
    steps = {f"{later} less {earlier}": levels[later] - levels[earlier] for earlier, later in pairwise(levels)}
    together = scores[[f"{name}, all blocks together" for name in STAGES["networks"]]].mean(axis=1)
    steps["networks on all blocks together less MHK"] = together - levels["MHK"]
    steps["MHK less the best individuals"] = levels["MHK"] - scores["best-individual"]
    return {step: mean_with_interval(gaps) for step, gaps in steps.items()}


def real() -> None:
    brier, borg_brier = real_scores("brier")
    accuracy, borg_accuracy = real_scores("accuracy")
    paper = pd.DataFrame(PUBLISHED, ["brier", "accuracy"], dtype=float).T
    columns = {
        "paper Brier": paper["brier"],
        "Brier": brier.apply(mean_with_interval),
        "Brier with Borg": borg_brier.apply(mean_with_interval),
        "accuracy": accuracy.mean(),
        "accuracy with Borg": borg_accuracy.mean(),
    }
    together = [name for name in brier if name.endswith("together")]
    order = [*(name for names in STAGES.values() for name in names), *together, "platt", "ridge"]
    order += ["average-individual", "best-individual", "best-on-training"]
    fill(PAGE, "real", pd.DataFrame(columns).loc[order].reset_index(names="method"))

    steps = {"gradient fitter": ladder(brier), "Borg": ladder(brier.assign(**borg_brier))}
    fill(PAGE, "real-ladder", pd.DataFrame(steps).reset_index(names="step"))

    longer = by_claim(borg_runs("weighted-logodds", MORE_EVALUATIONS), "brier")["weighted-logodds"]
    gap = mean_with_interval(longer - borg_brier["weighted-logodds"])
    score = f"Borg's `weighted-logodds` scores {longer.mean():.3f}"
    text = f"With {MORE_EVALUATIONS:,} evaluations, {score}, a change of {gap}."
    fill(PAGE, "real-budget", text)


def by_seed(changes: dict[str, Any], aggregators: str, rule: str = "brier_half") -> pd.DataFrame:
    runs = [crowd_scores(changes, aggregators, seed) for seed in SEEDS]
    return pd.concat(runs).pivot_table(rule, "seed", "aggregator", sort=False)


def fitted() -> None:
    confirmed = by_seed({}, LADDER)
    paper = pd.DataFrame(PUBLISHED, ["brier", "accuracy"], dtype=float).T.reindex(confirmed.columns)
    columns = {
        "status": ["fitted" if name in (*TUNED_ON, "mlp") else "predicted" for name in confirmed],
        "paper Brier": paper["brier"],
        "simulated Brier": confirmed.apply(mean_with_interval),
        "paper accuracy": paper["accuracy"],
        "simulated accuracy": by_seed({}, LADDER, "accuracy").mean(),
    }
    fill(PAGE, "fitted", pd.DataFrame(columns).reset_index(names="method"))

    rows = []
    for name, changes in CHANGES.items():
        scores = by_seed(changes, FEWER)
        gap = mean_with_interval(scores["mlp"] - confirmed["mlp"])
        rows.append({"change": name} | scores[FEWER.split(",")].mean().to_dict() | {"mlp less the fitted crowd's": gap})
    fill(PAGE, "fitted-changes", pd.DataFrame(rows))


def gradient() -> None:
    methods = as_in_the_paper(spec.label for spec in simulator.load_scenario(SCENARIO).aggregators)
    resampling = {"evaluation.bootstrap": 500, "evaluation.initialisations": 100}
    result = simulator.run(SCENARIO, resampling, aggregators=methods)
    table = beside_the_paper(result.scores)
    table.insert(4, "over forecasters", table["method"].map(spread_over("bootstrap", result)))
    table.insert(5, "over starting weights", table["method"].map(spread_over("initialisations", result)))
    fill(PAGE, "gradient", table)
    fill(PAGE, "stage-differences", stage_differences(result, "crowd"))


def ensembles() -> None:
    """The paper's single networks and the default ones, each trained from several seeds."""
    tournament, _ = simulator.simulate(SCENARIO)
    # The first fit would also be timed for loading torch.
    simulator.compare(tournament, "mlp(epochs=1)", protocol="holdout")
    rows = []
    for name in STAGES["networks"]:
        for form, parameters in (("single", f"{SINGLE},"), ("default", "")):
            methods = {str(seed): f"{name}({parameters}seed={seed})" for seed in NETWORK_SEEDS}
            started = time.process_time()
            scores = simulator.compare(tournament, methods, protocol="holdout").scores.set_index("aggregator")
            seconds = (time.process_time() - started) / len(methods)
            spread = scores["brier_half"][list(methods)].agg(["mean", "std", "min", "max"])
            rows.append((f"{name}, {form}", *spread, f"{seconds:.1f}"))
    columns = ["network", "mean Brier", "standard deviation", "best", "worst", "seconds a fit"]
    fill(PAGE, "ensembles", pd.DataFrame(rows, columns=columns))


def borg() -> None:
    methods = [f"{stage}-{mean}={stage}-{mean}(fitter=borg)" for stage in ("weighted", "mhk") for mean in TRANSFORMS]
    scores = simulator.run(SCENARIO, {"aggregators": methods, "evaluation.bootstrap": 0}).scores
    fill(PAGE, "borg", beside_the_paper(scores[scores["aggregator"].str.match("weighted|mhk")]))


def refit() -> None:
    started = time.perf_counter()
    result = simulator.bootstrap(
        SCENARIO,
        as_in_the_paper(["mean", "geometric", "weighted-logodds", "mhk-logodds", "mlp"]),
        REFITS,
        overrides={"evaluation.bootstrap": 0, "evaluation.initialisations": 0},
    )
    levels = [(row["aggregator"], *halved(row, "brier")) for row in result.scores.to_dict("records")]
    pairs = result.differences[result.differences["rival_aggregator"] != "mean"].to_dict("records")
    gaps = [(f"{row['aggregator']} less {row['rival_aggregator']}", *halved(row, "difference")) for row in pairs]
    table = pd.DataFrame(levels + gaps, columns=["method", "on the data", "over resamples (middle 95%)"])
    fill(PAGE, "refit", table)
    fill(PAGE, "refit-time", f"The {REFITS} resamples took {(time.perf_counter() - started) / 60:.0f} minutes.")


if __name__ == "__main__":
    run_parts(real, gradient, ensembles, borg, refit, fitted)
