"""The one contract: `fit(history)`, then `predict(snapshot)`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field

from simulator.aggregators.panel import Panel
from simulator.aggregators.snapshot import Snapshot
from simulator.arrays import Array

Clip = Annotated[float, Field(gt=0, lt=0.5)]
Share = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
CLIP = 0.01
# With fewer independent questions than this there is nothing to validate a fit on.
MIN_GROUPS = 3


class Aggregator:
    """Parameters go in the constructor; learned state ends in `_`.

    Most methods need only `pool`, and `learn` if they have parameters to fit. Override `fit` and
    `predict` to reach the whole history. Each option is pooled against the rest and the result
    is renormalised, so a method deals with one probability at a time.
    """

    reads: ClassVar[str] = "forecasts"
    # Questions that resolve early lean toward yes, so a lean is learned only from those past their deadline.
    learns_lean: ClassVar[bool] = False
    fitted_ = False
    trained_on_: tuple[str, ...] = ()

    @property
    def learns(self) -> bool:
        return type(self).learn is not Aggregator.learn

    def fit(self, history: Snapshot) -> Self:
        return self.fit_panel(history.training) if self.learns else self

    def fit_panel(self, training: Panel) -> Self:
        if self.learns_lean and not training.rows.matured.all():
            training = training.where(training.rows.matured)
        if self.learns and len(np.unique(training.rows.group)) >= MIN_GROUPS:
            self.learn(training)
            self.fitted_, self.trained_on_ = True, tuple(training.questions)
        return self

    def predict(self, snapshot: Snapshot) -> Array:
        """One probability for each row of `snapshot.standing`."""
        return self.pool(snapshot.standing)

    def learn(self, training: Panel) -> None:
        """Set the learned state from resolved questions."""

    def pool(self, panel: Panel) -> Array:
        raise NotImplementedError(f"{type(self).__name__} needs a pool or a predict method.")


@dataclass
class FromFunction(Aggregator):
    """A plain function of one row's probabilities. It gets copies, so it may sort them in place.

    `columns` are its further parameters, which receive the entries' values of those names.
    """

    function: Callable[..., float]
    columns: tuple[str, ...] = ()

    def pool(self, panel: Panel) -> Array:
        def by_row(values: Array) -> list[Array]:
            return np.split(values.copy(), panel.starts[1:])

        probabilities = by_row(panel.entries.probability)
        columns = {name: by_row(panel.column(name)) for name in self.columns}
        pooled = np.empty(len(panel))
        for row in range(len(panel)):
            pooled[row] = self.function(probabilities[row], **{name: parts[row] for name, parts in columns.items()})
        return pooled


def has_learned(aggregator: Any) -> bool:
    return any(name.endswith("_") for name in getattr(aggregator, "__dict__", ()))


def fit(aggregator: Any, history: Snapshot) -> None:
    """Fit any aggregator. If it learns, it remembers whose outcomes it was shown, in case it is saved."""
    if hasattr(aggregator, "fit"):
        aggregator.fit(history)
    if has_learned(aggregator):
        shown = history.opened.question[pd.notna(history.opened.outcome)]
        vars(aggregator).setdefault("trained_on_", tuple(shown))
        vars(aggregator).setdefault("origin_", history.origin)


def is_another_world(aggregator: Any, origin: str) -> bool:
    """Whether it was fitted on another simulation, in which the same ids mean other questions and people."""
    fitted_on = getattr(aggregator, "origin_", "")
    return bool(fitted_on and origin and fitted_on != origin)


def check_unseen(aggregator: Any, questions: Array, origin: str) -> None:
    seen = set(getattr(aggregator, "trained_on_", ())) & set(questions)
    if seen and not is_another_world(aggregator, origin):
        mend = "Use another seed" if origin else "If these are other questions, give them other ids"
        raise ValueError(f"it was fitted on question {min(seen)}, so it knows that outcome. {mend}")


def predict(aggregator: Any, snapshot: Snapshot) -> Array:
    """Ask any aggregator, check its answer, and make each question's options sum to one."""
    panel, answer = snapshot.standing, aggregator.predict(snapshot)
    if isinstance(answer, pd.Series | dict) and not isinstance(getattr(answer, "index", None), pd.RangeIndex):
        answer, rows = pd.Series(answer), panel.rows
        by_option = answer.index.nlevels == 2
        answer = answer.reindex(pd.MultiIndex.from_arrays([rows.question, rows.option]) if by_option else rows.question)
    answer = np.asarray(answer, float)
    if answer.shape != (len(panel),):
        raise ValueError(f"it returned shape {answer.shape} for {len(panel)} rows")
    if (wrong := ~((answer >= -1e-9) & (answer <= 1 + 1e-9))).any():
        raise ValueError(f"it returned {answer[wrong][0]:g} for question {panel.rows.question[wrong][0]}")
    return panel.layout.normalise(answer.clip(0, 1))
