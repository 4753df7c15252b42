"""A set network: it treats forecasters alike, in any order and any number."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from simulator.aggregators.contract import Aggregator
from simulator.aggregators.nets import one_thread
from simulator.aggregators.panel import Panel
from simulator.aggregators.pretrained.features import (
    ENTRY_FEATURES,
    ENTRY_ODD,
    NOTHING,
    ROW_FEATURES,
    ROW_ODD,
    Features,
    describe,
    remember,
)
from simulator.arrays import Array

WEIGHTS = Path(__file__).with_name("weights.npz")
WIDTH = 32
HEADS = 4


def _mirrored(features: Tensor, odd: int) -> Tensor:
    return torch.cat([-features[:, :odd], features[:, odd:]], dim=1)


class SetNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.entry = nn.Linear(ENTRY_FEATURES, WIDTH)
        self.context = nn.Linear(ROW_FEATURES, WIDTH, bias=False)
        self.deeper = nn.Linear(WIDTH, WIDTH)
        self.attention = nn.Linear(WIDTH, HEADS)
        self.head = nn.Sequential(
            nn.Linear(WIDTH + HEADS + ROW_FEATURES, 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, 1)
        )

    def _one_way(self, entries: Tensor, rows: Tensor, row: Tensor) -> Tensor:
        def total(values: Tensor) -> Tensor:
            return values.new_zeros(len(rows), values.shape[1]).index_add(0, row, values)

        context = self.context(rows).index_select(0, row)
        hidden = (self.entry(entries) + context).relu()
        hidden = self.deeper(hidden).relu()
        attention = self.attention(hidden).clamp(-8, 8).exp()
        log_odds = entries[:, :1]
        weighted_log_odds = total(attention * log_odds) / total(attention)
        mean = total(hidden) / total(torch.ones_like(log_odds))
        return self.head(torch.cat([mean, weighted_log_odds, rows], dim=1))[:, 0]

    def forward(self, features: Features) -> Tensor:
        """Log-odds. Taking off the answer to the mirrored question makes the symmetry exact."""
        entries, rows, row = (torch.tensor(part) for part in features)
        as_asked = self._one_way(entries, rows, row)
        mirrored = self._one_way(_mirrored(entries, ENTRY_ODD), _mirrored(rows, ROW_ODD), row)
        return as_asked - mirrored


@cache
def _trained() -> SetNetwork:
    with torch.random.fork_rng(), np.load(WEIGHTS) as weights:
        network = SetNetwork()
        network.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
    return network.requires_grad_(False)


@dataclass
class Pretrained(Aggregator):
    """Fitting changes no weights: it only sums up the resolved questions as inputs."""

    learns_lean = True
    depends_on = "forecasts"

    def learn(self, training: Panel) -> None:
        self.memory_ = remember(training)

    def pool(self, panel: Panel) -> Array:
        memory = self.memory_ if self.fitted_ else NOTHING
        network = _trained()
        with one_thread():
            log_odds = network(describe(panel, memory))
            return log_odds.double().sigmoid().numpy()
