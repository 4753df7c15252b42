"""The stages paper beside its simulation: docs/studies/stages.md. Parts: gradient, borg, refit."""

import time
from typing import Any

import pandas as pd
from pages import fill, interval, run_parts

import simulator
from simulator.aggregators.means import TRANSFORMS
from simulator.diagnostics.stages import stage_differences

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


def describe_spread(row: dict[str, Any]) -> str:
    """A method's draws, on the paper's scale of 0 to 1."""
    if row["procedure"] == "bootstrap":
        return f"{row['brier_low'] / 2:.3f} to {row['brier_high'] / 2:.3f}"
    return f"mean {row['brier_mean'] / 2:.3f}, SD {row['brier_sd'] / 2:.3f}"


def halved(row: dict[str, Any], name: str) -> tuple[float, str]:
    """A value on the data and over the resamples, on the paper's scale of 0 to 1."""
    return row[name] / 2, interval(row[f"{name}_mean"] / 2, row[f"{name}_low"] / 2, row[f"{name}_high"] / 2)


def gradient() -> None:
    result = simulator.run(SCENARIO, {"evaluation.bootstrap": 500, "evaluation.initialisations": 100})
    spread = {row["aggregator"]: describe_spread(row) for row in result.uncertainty.to_dict("records")}
    table = beside_the_paper(result.scores)
    table.insert(4, "its spread", table["method"].map(spread))
    fill(PAGE, "gradient", table)
    fill(PAGE, "stage-differences", stage_differences(result, "crowd"))


def borg() -> None:
    methods = [f"{stage}-{mean}={stage}-{mean}(fitter=borg)" for stage in ("weighted", "mhk") for mean in TRANSFORMS]
    scores = simulator.run(SCENARIO, {"aggregators": methods, "evaluation.bootstrap": 0}).scores
    fill(PAGE, "borg", beside_the_paper(scores[scores["aggregator"].str.match("weighted|mhk")]))


def refit() -> None:
    started = time.perf_counter()
    result = simulator.bootstrap(
        SCENARIO,
        "mean,geometric,weighted-logodds,mhk-logodds,mlp",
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
    run_parts(gradient, borg, refit)
