"""What a twin fits, and what the data says of each."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from simulator.arrays import Array

# A parameter is not pinned down if the data leaves more than this share of the prior's spread.
LOOSE = 0.6


class Parameter(NamedTuple):
    """The search moves a standard normal score z; the value is `link(centre + spread * z)`.

    `needs` names one of a `Shape`'s features. Without that, the parameter stays at its centre.
    """

    link: Callable[[Any], Any]
    centre: float
    spread: float
    needs: str | None = None

    def at(self, z: float) -> float:
        return float(self.link(self.centre + self.spread * np.clip(z, -3.5, 3.5)))


PARAMETERS = {
    "skill": Parameter(expit, 0, 1),
    "skill concentration": Parameter(np.exp, np.log(5), 0.8, "poll"),
    "calibration": Parameter(np.exp, 0, 0.5),
    "calibration spread": Parameter(np.exp, np.log(0.3), 0.5, "poll"),
    "bias": Parameter(float, 0, 0.6),
    "bias spread": Parameter(np.exp, np.log(0.3), 0.7, "poll"),
    "noise": Parameter(np.exp, 0, 0.6),
    "noise spread": Parameter(np.exp, np.log(0.3), 0.5, "poll"),
    "lure": Parameter(np.exp, np.log(0.4), 0.7),
    "remainder": Parameter(expit, -1.2, 1.2),
    "overlap": Parameter(np.exp, -0.2, 0.5, "poll"),
    "base rate": Parameter(expit, 0, 1),
    "prior width": Parameter(np.exp, 0, 0.6),
    "activity": Parameter(np.exp, 0.5, 1.2, "timed poll"),
    "early": Parameter(expit, logit(0.7), 1, "times"),
    "by date": Parameter(expit, 0, 1.2, "early closing"),
    "time sense": Parameter(expit, 0.7, 1, "early closing"),
    "herding": Parameter(np.exp, np.log(0.5), 0.8, "shown crowd"),
    "conformity": Parameter(expit, 0.8, 1, "market"),
    "trading": Parameter(np.exp, 0, 1, "timed market"),
    "liquidity": Parameter(np.exp, np.log(30), 1, "market maker"),
}


class FreeParameters:
    """Those that data with these features can speak to."""

    def __init__(self, features: set[str]) -> None:
        self.names = [name for name, parameter in PARAMETERS.items() if parameter.needs in (None, *features)]

    def values(self, scores: Array) -> dict[str, float]:
        """Of every parameter, free or not."""
        score_of = dict(zip(self.names, scores, strict=True))
        return {name: parameter.at(score_of.get(name, 0)) for name, parameter in PARAMETERS.items()}

    def table(self, scores: Array, jacobian: Array) -> pd.DataFrame:
        """The Jacobian must be in units of each statistic's uncertainty."""
        precision = jacobian.T @ jacobian + np.eye(len(scores))
        spread = np.sqrt(np.diag(np.linalg.inv(precision)))
        columns = {
            "value": self.values(scores),
            "low": self.values(scores - 2 * spread),
            "high": self.values(scores + 2 * spread),
        }
        table = pd.DataFrame(columns).loc[self.names].assign(pinned_down=spread < LOOSE)
        return table.rename_axis("parameter").reset_index()
