"""A poll, teams or a market for 80 people, and what flips the answer: docs/studies/design.md."""

import numpy as np
import pandas as pd
from pages import DOCS, fill, interval, run_parts

import simulator
from simulator.evaluation.statistics import Estimate, mean_estimate
from simulator.report.drawing import GREY, colours, house_style, label_rows, panels, share_legend
from simulator.studies.sweep.cells import method_rows

PAGE = "studies/design.md"
POLLS = ("poll", "open poll", "teams")
MARKETS = ("auction", "LMSR", "pari-mutuel")
VARIANTS = ("teams of 5", "one team of 80", "seeded auction", "shallow LMSR", "deep LMSR")
POLL_METHODS = ("mean", "median", "logodds", "gjp", "auto")
PRICE_METHODS = ("last-price", "smoothed-price", "extremized-price")
# Polls and teams are judged by the first, and markets by the second.
MAIN_METHODS = ("logodds", "last-price")
RIVALS = ("poll", "LMSR")
AS_ASSUMED = "as assumed"


def results_of(sweep: str) -> pd.DataFrame:
    found = simulator.sweep(sweep, out=f"runs/{sweep}", report=False)
    if found.failures:
        raise SystemExit("\n".join(found.failures))
    return method_rows(found.results)


def by_case(results: pd.DataFrame, methods: tuple[str, ...] = MAIN_METHODS, score: str = "regret") -> pd.DataFrame:
    """A row a replicate, and a column for each case that has one of these methods, in the sweep's order."""
    rows = results[results["aggregator"].isin(methods)]
    return rows.pivot(index="replicate", columns="name", values=score)[rows["name"].unique()]


def gap(first: pd.Series, second: pd.Series) -> Estimate:
    """The first less the second, paired by replicate."""
    return mean_estimate((first - second).to_numpy())


def shown(estimate: Estimate) -> str:
    if not estimate.variance:
        return "-"
    return interval(estimate.value, estimate.low, estimate.high)


def designs_table(results: pd.DataFrame) -> pd.DataFrame:
    regret = by_case(results)
    brier = by_case(results, score="brier")
    rows = []
    for design in (*POLLS, *MARKETS, *VARIANTS):
        seasons_won = (brier[design] < brier["teams"]).mean()
        row = {
            "design": design,
            "Brier": brier[design].mean(),
            "regret": regret[design].mean(),
            "regret less teams'": shown(gap(regret[design], regret["teams"])),
            "seasons in which it beats teams": "-" if design == "teams" else f"{seasons_won:.0%}",
        }
        rows.append(row)
    return pd.DataFrame(rows)


def prizes_table(results: pd.DataFrame) -> pd.DataFrame:
    regret = by_case(results)
    rows = []
    for design in (*POLLS, *MARKETS):
        added = gap(regret[f"{design} with prizes"], regret[design])
        rows.append({"design": design, "regret added by prizes": shown(added)})
    return pd.DataFrame(rows)


def methods_table(results: pd.DataFrame, methods: tuple[str, ...], designs: tuple[str, ...]) -> pd.DataFrame:
    reference = by_case(results)["teams"]
    rows = []
    for method in methods:
        regret = by_case(results, (method,))
        gaps = {design: shown(gap(regret[design], reference)) for design in designs}
        rows.append({"method": f"`{method}`"} | gaps)
    return pd.DataFrame(rows)


def choices() -> None:
    results = results_of("design-choices")
    fill(PAGE, "designs", designs_table(results))
    fill(PAGE, "prizes", prizes_table(results))
    fill(PAGE, "poll-methods", methods_table(results, POLL_METHODS, ("poll", "teams")))
    fill(PAGE, "price-methods", methods_table(results, PRICE_METHODS, ("LMSR",)))


def by_assumption(regret: pd.DataFrame) -> dict[str, dict[str, pd.Series]]:
    """Each design's regrets under each assumption. One that has no case of its own is as assumed."""
    cases: dict[str, dict[str, pd.Series]] = {}
    for name in regret.columns:
        assumption, design = name.split(" / ")
        cases.setdefault(assumption, {})[design] = regret[name]
    return {assumption: cases[AS_ASSUMED] | own for assumption, own in cases.items()}


def leaders(designs: dict[str, pd.Series]) -> str:
    """The design of lowest regret, then any whose gap to it has an interval that includes zero."""
    best, *others = sorted(designs, key=lambda design: designs[design].mean())
    tied = [design for design in others if gap(designs[design], designs[best]).low <= 0]
    return " = ".join([best, *tied])


def assumptions_table(worlds: dict[str, dict[str, pd.Series]]) -> pd.DataFrame:
    rows = []
    for assumption, designs in worlds.items():
        gaps = {f"{rival} less teams": shown(gap(designs[rival], designs["teams"])) for rival in RIVALS}
        rows.append({"assumption": assumption} | gaps | {"best": leaders(designs)})
    return pd.DataFrame(rows)


def chasers_table(worlds: dict[str, dict[str, pd.Series]], proper: dict[str, pd.Series]) -> pd.DataFrame:
    rows = []
    for assumption, designs in worlds.items():
        added = {f"added for {design}": shown(gap(designs[design], proper[design])) for design in ("teams", "LMSR")}
        rows.append({"assumption": assumption} | added)
    return pd.DataFrame(rows)


def draw_gaps(worlds: dict[str, dict[str, pd.Series]]) -> None:
    colour = colours(["poll", "teams", "LMSR"])
    with house_style():
        figure, (ax,) = panels(1, 5.4)
        for rival, shift, marker in zip(RIVALS, (-0.15, 0.15), "os", strict=True):
            gaps = [gap(designs[rival], designs["teams"]) for designs in worlds.values()]
            values = [estimate.value for estimate in gaps]
            margins = [estimate.margin for estimate in gaps]
            rows = np.arange(len(gaps)) + shift
            ax.errorbar(values, rows, xerr=margins, fmt=marker, markersize=4, color=colour[rival], label=rival)
        ax.axvline(0, color=GREY, linewidth=1)
        label_rows(ax, worlds)
        ax.grid(axis="y", color="#eeeeee")
        ax.set_xlabel("Regret less that of teams, with 95% intervals. Left of the line, teams lose.")
        share_legend(figure)
        figure.savefig(DOCS / "studies" / "design.png", dpi=130)


def assumptions() -> None:
    worlds = by_assumption(by_case(results_of("design-assumptions")))
    with_prizes = {name: designs for name, designs in worlds.items() if "prizes" in name}
    proper = {name: designs for name, designs in worlds.items() if name not in with_prizes}
    fill(PAGE, "assumptions", assumptions_table(proper))
    fill(PAGE, "chasers", chasers_table(with_prizes, proper[AS_ASSUMED]))
    draw_gaps(proper)


if __name__ == "__main__":
    run_parts(choices, assumptions)
