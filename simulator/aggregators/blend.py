"""A fit of `auto` that 0.1.0 saved: a blend of other methods. It answers as it did then, and cannot learn."""

import numpy as np

from simulator._utils.arrays import Array
from simulator.aggregators.contract import Aggregator
from simulator.aggregators.means import extremize
from simulator.aggregators.panel import Panel
from simulator.aggregators.registry import definition

# Each member's method, parameters and share, in a blend that was saved before it had learned anything.
MEMBERS = {
    "pretrained": ("pretrained", {}, 0.8),
    "mean": ("mean", {}, 0.02),
    "neyman": ("neyman", {}, 0.01),
    "platt": ("platt", {}, 0.01),
    "contribution": ("contribution", {}, 0.02),
    "select-crowd": ("select-crowd", {}, 0.02),
    "gjp": ("gjp", {"min_kept": 1}, 0.02),
    "ridge-tight": ("ridge", {}, 0.02),
    "ridge": ("ridge", {}, 0.04),
    "ridge-loose": ("ridge", {}, 0.04),
}


def _weighted_sum(members: list[Aggregator], shares: list[float], panel: Panel) -> Array:
    answers = [panel.layout.normalise(member.pool(panel)) for member in members]
    return np.column_stack(answers) @ shares


class Blend(Aggregator):
    members_: list[Aggregator]
    shares_: dict[str, float]
    slope_: float
    depends_on = "records"

    def pool(self, panel: Panel) -> Array:
        if not self.fitted_:
            members = [definition(method)(**params) for method, params, _ in MEMBERS.values()]
            shares = [share for _, _, share in MEMBERS.values()]
            return _weighted_sum(members, shares, panel)
        blended = _weighted_sum(self.members_, list(self.shares_.values()), panel)
        return extremize(blended, self.slope_)
