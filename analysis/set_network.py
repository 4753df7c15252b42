"""The network of `pretrained` in torch, for training. The package runs the same layers in NumPy."""

import torch
from torch import Tensor, nn

from simulator.aggregators.pretrained import ENTRY_FEATURES, ENTRY_ODD, ROW_FEATURES, ROW_ODD, Features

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
