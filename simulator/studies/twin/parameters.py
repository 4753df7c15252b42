"""The parameters that a twin fits, and what the evidence says of each."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from simulator.arrays import Array

# A parameter is not pinned down if the evidence leaves more than this share of the prior's spread.
LOOSE = 0.6


class Scale(NamedTuple):
    """That on which a prior is normal."""

    to: Callable[[Any], Any]
    back: Callable[[Any], Any]


PLAIN = Scale(float, float)
LOG = Scale(np.log, np.exp)
LOG_ODDS = Scale(logit, expit)


class Parameter(NamedTuple):
    """A prior: its median, and its standard deviation on its scale. The search moves a standard normal score."""

    scale: Scale
    median: float
    spread: float

    def at(self, score: float) -> float:
        return float(self.scale.back(self.scale.to(self.median) + self.spread * score))


def rounded(content: Any) -> Any:
    """With every number in it to four figures."""
    if isinstance(content, dict):
        return {name: rounded(value) for name, value in content.items()}
    if isinstance(content, list):
        return [rounded(value) for value in content]
    return float(f"{content:.4g}") if isinstance(content, float) else content


class FreeParameters:
    def __init__(self, parameters: dict[str, Parameter]) -> None:
        self._parameters = parameters
        self.names = list(parameters)

    def values(self, scores: Array) -> dict[str, float]:
        return {name: self._parameters[name].at(score) for name, score in zip(self.names, scores, strict=True)}

    def table(self, best: Array, sets: Array) -> pd.DataFrame:
        """Each one's best value, and its range over the plausible sets."""
        spread = sets.std(axis=0, ddof=1)
        columns = {
            "value": self.values(best),
            "low": self.values(best - 2 * spread),
            "high": self.values(best + 2 * spread),
        }
        table = pd.DataFrame(columns).assign(pinned_down=spread < LOOSE)
        return table.rename_axis("parameter").reset_index()
