"""What `aggregate` says about its fits, its questions, its intervals and its changes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from simulator._utils.errors import counted
from simulator._utils.formatting import cut_short, in_words
from simulator.aggregators.auto import Auto, reliance
from simulator.aggregators.contract import Saved, is_another_world
from simulator.aggregators.numeric import ByType
from simulator.data.columns import FIRST_ROUND
from simulator.evaluation.methods import Key
from simulator.studies.aggregate.columns import LONGEST_TEXT
from simulator.studies.aggregate.open_questions import AWAITING, OpenQuestions, PastDays

MOST_NAMED = 3
DAYS_TILL_STALE = 7
_KINDS = {False: "questions with options", True: "numeric questions"}


def _people_in(state: Any) -> set[str]:
    """Return the forecasters whom a fit has learned about, which it keeps as `names`, at any depth."""
    parts = state if isinstance(state, dict) else getattr(state, "__dict__", {})
    people: set[str] = set()
    for key, part in parts.items():
        if key in ("names", "names_") and isinstance(part, np.ndarray):
            people.update(part.tolist())
        elif isinstance(part, dict) or hasattr(part, "predict"):
            people |= _people_in(part)
    return people


@dataclass
class Notes:
    """The `caveats`, which could change the answer, and the `details` of how it was reached."""

    present: OpenQuestions
    caveats: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)

    def _on_a_new_fit(self, name: str, fit: Any) -> None:
        if not getattr(fit, "learns", False):
            return
        if not fit.fitted_:
            self.caveats.append(f"{name} had too few resolved questions to learn from, and ran unfitted.")
            return
        relied = f". Of its fitted pools, it relied on {reliance(fit.shares_)}" if isinstance(fit, Auto) else ""
        self.details.append(f"{name} learned from {len(fit.trained_on_)} resolved questions{relied}.")

    def _on_a_saved_fit(self, key: Key, fit: Saved) -> None:
        self.details.append(f"{key} is a saved fit. It was used as it is, and learned nothing from this data.")
        snapshot = self.present.snapshots.get((key.arm, "forecasts"))
        known = _people_in(fit)
        if snapshot is None or not known or not len(snapshot.standing):
            return
        if is_another_world(fit, snapshot.origin) or known.isdisjoint(snapshot.standing.column("forecaster")):
            self.caveats.append(
                f"{key} knows none of the people who forecast these questions, so it treats them all as newcomers. "
                "If they are the same people, check that their ids have not changed."
            )

    def on_fits(self, fitted: dict[Key, Any]) -> None:
        kinds_waiting = set(self.present.calendar.numeric[self.present.waiting].tolist())
        for key, fit in fitted.items():
            if isinstance(fit, Saved):
                self._on_a_saved_fit(key, fit)
            elif isinstance(fit, ByType) and fit.fitted_:
                for numeric in sorted(kinds_waiting):
                    self._on_a_new_fit(f"{key}, on {_KINDS[numeric]},", fit.parts[numeric])
            else:
                self._on_a_new_fit(str(key), fit)

    def on_questions(self, table: pd.DataFrame, unanswered: pd.DataFrame) -> None:
        if len(unanswered):
            count = counted(len(unanswered), "question")
            names = in_words((cut_short(name, LONGEST_TEXT) for name in unanswered["question"]), MOST_NAMED)
            self.caveats.append(f"Unanswered, and so without a probability: {count} ({names}).")
        closed = table["question"][table["status"] == AWAITING].nunique()
        if closed:
            count = counted(closed, "question")
            self.caveats.append(f"Closed and awaiting an outcome, with forecasts as of the close: {count}.")
        newest = table["newest_age_days"].min()
        if newest > DAYS_TILL_STALE and not self.present.tournament.in_rounds:
            self.caveats.append(f"The newest forecast on these questions is {newest:,.0f} days old.")
        if self.present.as_of and self.present.calendar.undated:
            self.caveats.append("Questions with no closing date count as resolved the day after their last forecast.")

    def on_intervals(self, fitted: dict[Key, Any], resamples: int, refits: int) -> None:
        self.caveats.append(
            "A 95% interval is for what the method would say with another such crowd, "
            "not for the true chance or the outcome."
        )
        source = f"{resamples} resampled crowds"
        if any(getattr(fit, "learns", False) and getattr(fit, "fitted_", True) for fit in fitted.values()):
            scaled = f"{source}, scaled by {refits} refits that also resample the resolved questions"
            in_full = f"{resamples} refits on resampled forecasters and resolved questions"
            source = scaled if refits < resamples else in_full
        if any(isinstance(fit, Saved) for fit in fitted.values()):
            source += ". A saved fit's leaves out the uncertainty of the fit itself"
        self.details.append(f"The interval is from {source}. An error that the whole crowd shares is outside it.")

    def on_changes(self, past: PastDays) -> None:
        since, final = np.array([past.since, past.final], "datetime64[D]")
        self.details.append(
            f"change is what the forecasts made after {since} did to today's answer. "
            "total_change is from the answer of that day, so it also holds the effects of refitting and of time. "
            f"The history runs to {final}."
        )
        if self.present.tournament.in_rounds:
            self.details.append(f"Each round counts as a day, the first as {FIRST_ROUND}, so ages are in rounds.")
        self.caveats += past.notes
