"""`power` with `top`: how many questions it takes to find the best people."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simulator.display import Displayed
from simulator.errors import InputError, suggest
from simulator.evaluation.differences import mean_estimate
from simulator.evaluation.ranking.boards import best_first
from simulator.execution.batch import NO_EFFECT
from simulator.execution.shipping import Parcel, pack, substituted, unpack
from simulator.execution.store import Store, Stored, as_stored, open_store, write_results
from simulator.execution.workers import Job, Workers
from simulator.model.tournament import simulate
from simulator.scenario.loading import build_scenario, load_scenario
from simulator.scenario.schema import Scenario
from simulator.spelling import option
from simulator.studies import exam

TARGET = 0.8


@dataclass(eq=False, repr=False)
class TopPower(Displayed):
    """What `power` found, when asked for the best `top` people.

    Attributes
    ----------
    arm : str
    top : int
    planned : int
        The scenario's own number of questions.
    table : DataFrame
        For each size, the share of the truly best that are `found` at the top of the leaderboard, and the share of
        their lead over the average person that those at the top have, `skill_kept`.
    notes : list of str

    Examples
    --------
    >>> import simulator
    >>> scenario = {"questions": {"one_shot": True}, "arms": {"crowd": {"size": 6}}}
    >>> simulator.power(scenario, top=2, questions=[10, 40], replicates=2, workers=1).table["questions"].tolist()
    [10, 40]
    """

    arm: str
    top: int
    planned: int
    table: pd.DataFrame
    notes: list[str]

    def heading(self) -> str:
        return f"The share of the best {self.top} in {self.arm} who are among the leaderboard's first {self.top}"

    def summary(self, digits: int = 3) -> pd.DataFrame:
        return self.table.drop(columns="replicates")

    def findings(self) -> list[str]:
        nearest = self.table.loc[(self.table["questions"] - self.planned).abs().idxmin()]
        sentences = [
            f"With {nearest['questions']:.0f} questions and {nearest['forecasters']:.0f} forecasters, the first "
            f"{self.top} include {nearest['found'] * self.top:.1f} of the best {self.top}, "
            f"and have {nearest['skill_kept']:.0%} of their lead over the average person."
        ]
        for size, rows in self.table.groupby("forecasters"):
            sentences.append(f"With {size} forecasters, {_questions_needed(rows['questions'], rows['found'])}.")
        return sentences

    def caveats(self) -> list[str]:
        return self.notes


def _questions_needed(questions: pd.Series, found: pd.Series) -> str:
    if found.iloc[0] >= TARGET:
        return f"{questions.iloc[0]} questions already find {found.iloc[0]:.0%} of the best"
    if found.max() < TARGET:
        return (
            f"finding 80% of the best takes more than {questions.iloc[-1]} questions, which find {found.iloc[-1]:.0%}"
        )
    needed = np.exp(np.interp(TARGET, found.cummax(), np.log(questions)))
    return f"finding 80% of the best takes about {needed:.0f} questions"


def _seasons_of_one_crowd(
    design: dict[str, Any], parcel: Parcel, arm: str, top: int, counts: list[int], replicate: int
) -> list[Stored]:
    """For each number of questions, how a season's leaders compare with the people who do best in the exam."""
    scenario = Scenario(**substituted(design, unpack(parcel)))
    skill = exam.true_skill(scenario, arm, replicate)["brier"]
    best = skill.nlargest(top)
    results = []
    for count in counts:
        tournament, _ = simulate(load_scenario(scenario, {"questions.count": count}), replicate)
        leaders = pd.Index(best_first(tournament, arm, scenario.evaluation)[:top])
        row = {
            "found": leaders.isin(best.index).sum() / top,
            "leaders_skill": skill.reindex(leaders).sum() / top,
            "best_skill": best.sum() / top,
            "error": "",
        }
        results.append(as_stored(pd.DataFrame([row])))
    return results


def _run(
    crowds: list[Scenario], arm: str, top: int, counts: list[int], replicates: int, store: Store, workers: Workers
) -> pd.DataFrame:
    """A row for each crowd, number of questions and replicate. Those that the store has are not run again."""
    parcel = pack(sorted(crowds[0].file_references()))
    labelled = []
    jobs: list[tuple[list[str], Job]] = []
    for crowd in crowds:
        design = crowd.model_dump(exclude={*NO_EFFECT, "aggregators"})
        whole = store.fingerprint_of([design, top], parcel)
        for replicate in range(1, replicates + 1):
            keys = {count: f"{whole}-{count}-{replicate}" for count in counts}
            labelled += [(keys[count], {"questions": count, "forecasters": crowd.arms[arm].size}) for count in counts]
            pending = [count for count in counts if not store.is_done(keys[count])]
            if pending:
                job = partial(_seasons_of_one_crowd, design, parcel, arm, top, pending, replicate)
                jobs.append(([keys[count] for count in pending], job))
    errors = store.fill(jobs, workers)
    if errors:
        raise InputError(f"{len(errors):,} of {len(labelled):,} runs FAILED. The first: {next(iter(errors.values()))}")
    return store.table(labelled)


def _table(runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (people, questions), at_this_size in runs.groupby(["forecasters", "questions"]):
        found = mean_estimate(at_this_size["found"].to_numpy())
        rows.append(
            {
                "questions": questions,
                "forecasters": people,
                "found": found.value,
                "found_low": max(found.low, 0),
                "found_high": min(found.high, 1),
                "skill_kept": at_this_size["leaders_skill"].sum() / at_this_size["best_skill"].sum(),
                "replicates": len(at_this_size),
            }
        )
    return pd.DataFrame(rows)


def _choose_arm(scenario: Scenario, arm: str | None) -> str:
    polls = scenario.open_polls
    if not polls:
        raise InputError(f"{option('top')} needs an arm that is a poll, alone or in teams.")
    if arm is not None and arm not in polls:
        raise InputError(f"{option('arm', arm)} is not a poll that takes newcomers. {suggest(arm, polls)}")
    return arm or polls[0]


def _alone(scenario: Scenario, arm: str, size: int) -> Scenario:
    """One season of this arm."""
    overrides: dict[str, Any] = {f"arms.{other}": None for other in scenario.arms if other != arm}
    overrides |= {"seasons": 1, f"arms.{arm}.first_season": 1, f"arms.{arm}.size": size}
    overrides |= {"evaluation.protocol": None, "evaluation.baseline": None}
    if scenario.manipulators.arms is not None:
        overrides["manipulators.arms"] = [name for name in scenario.manipulators.arms if name == arm]
    return build_scenario(scenario, overrides)


def find_the_best(
    scenario: Scenario,
    arm: str | None,
    top: int,
    *,
    counts: list[int],
    crowd_sizes: Sequence[int],
    replicates: int,
    out: str | Path | None,
    workers: Workers,
) -> TopPower:
    arm = _choose_arm(scenario, arm)
    sizes = crowd_sizes or [scenario.arms[arm].size]
    if not isinstance(top, int | np.integer) or not 1 <= top < min(sizes):
        raise InputError(f"{option('top', top)}: give a whole number, from 1 to fewer than the {min(sizes)} people.")
    crowds = [_alone(scenario, arm, size) for size in sizes]
    # Refuse a size beyond the model's limits before any work is done.
    load_scenario(crowds[-1], {"questions.count": max(counts)})
    exam.scenario_of(crowds[-1], arm)

    table = _table(_run(crowds, arm, int(top), counts, replicates, open_store(out, "power"), workers))
    if out:
        write_results(Path(out, "power.csv"), table)
    notes = scenario.notes
    notes += [
        "Each replicate is one season, with new questions and new people.",
        f"The truly best are those with the lowest Brier score when everyone answers {exam.QUESTIONS} further "
        "questions, in their usual form. That exam has luck of its own, form drifts from season to season, and some "
        "of the best answer little, so no size finds them all.",
    ]
    return TopPower(arm, int(top), scenario.questions.count, table, notes)
