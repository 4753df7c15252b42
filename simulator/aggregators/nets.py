"""Networks with one input a forecaster. Weights have a leading axis, so many initialisations train as one batch."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from simulator._utils.arrays import Array
from simulator._utils.progress import track
from simulator.aggregators.contract import Aggregator, Count, Positive, Seed
from simulator.aggregators.panel import Panel, check_dense

Weights = dict[str, Tensor]
Sizes = Annotated[tuple[Count, ...], Field(min_length=1)]
# Few enough for their weights to stay in the processor's cache.
RUNS_AT_A_TIME = 20
INPUTS_AT_A_TIME = 10_000_000


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch on one thread. Networks this small gain nothing from more, and no result depends on the cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def _glorot(rng: np.random.Generator, runs: int, inputs: int, outputs: int) -> Array:
    return rng.uniform(-1, 1, (runs, inputs, outputs)) * np.sqrt(6 / (inputs + outputs))


def _dense(weights: Weights, layer: int, x: Tensor) -> Tensor:
    return torch.baddbmm(weights[f"b{layer}"], x, weights[f"w{layer}"])


def _split(weights: dict[str, Array], parts: int) -> list[dict[str, Array]]:
    """Divide the networks along the leading axis into equal parts."""
    pieces = {name: np.split(value, parts) for name, value in weights.items()}
    return [{name: pieces[name][part] for name in weights} for part in range(parts)]


@dataclass
class Network(Aggregator):
    """The mean forecast of a few networks, each with one input for every forecaster seen in training.

    Gaps hold the row's mean, which newcomers count toward.

    The inputs rise and fall together, so each step of training tilts all the forecasts toward yes or no, and the last
    step leaves them wherever its batch did. So each member's weights are averaged over its last epochs.
    """

    hidden: Sizes = (64, 32)
    epochs: Count = 25
    batch: Count = 16
    rate: Positive = 0.001
    seed: Seed = 0
    members: Count = 5
    averaged_epochs: Count = 5
    learns_lean = True

    def initial(self, rng: np.random.Generator, runs: int, inputs: int) -> dict[str, Array]:
        raise NotImplementedError

    def forward(self, weights: Weights, x: Tensor, rng: np.random.Generator | None = None) -> Tensor:
        """Logits for (runs, rows, inputs). `rng` is given only in training."""
        raise NotImplementedError

    def optimiser(self, weights: Weights) -> torch.optim.Optimizer:
        raise NotImplementedError

    def _inputs(self, panel: Panel) -> Tensor:
        entries = panel.entries
        known = len(self.names_)
        check_dense(known, len(panel))
        mean = panel.mean(entries.probability).astype(np.float32)
        # Newcomers' forecasts go to a spare last column, which is dropped.
        x = np.repeat(mean[:, None], known + 1, axis=1)
        column = panel.look_up(self.names_, np.arange(known), known)[entries.forecaster]
        x[entries.row, column] = entries.probability
        return torch.from_numpy(x[:, :known].copy())

    def _train(self, training: Panel, runs: int, rng: np.random.Generator) -> dict[str, Array]:
        x = self._inputs(training)
        y = torch.tensor(training.rows.outcome, dtype=torch.float32)
        importance = torch.tensor(training.weights / training.weights.mean(), dtype=torch.float32)
        start = self.initial(rng, runs, x.shape[1])
        weights = {name: torch.tensor(value, dtype=torch.float32, requires_grad=True) for name, value in start.items()}
        optimiser = self.optimiser(weights)
        in_order = np.tile(np.arange(len(x)), (runs, 1))
        last_epochs: deque[dict[str, Array]] = deque(maxlen=self.averaged_epochs)
        with one_thread():
            for _ in track(range(self.epochs), "Training epochs"):
                orders = torch.from_numpy(rng.permuted(in_order, axis=1))
                for rows in orders.split(self.batch, dim=1):
                    inputs = x.index_select(0, rows.flatten()).view(*rows.shape, -1)
                    logits = self.forward(weights, inputs, rng)
                    loss = runs * binary_cross_entropy_with_logits(logits, y[rows], importance[rows])
                    optimiser.zero_grad()
                    loss.backward()
                    optimiser.step()
                last_epochs.append({name: value.detach().numpy().copy() for name, value in weights.items()})
        return {name: np.mean([epoch[name] for epoch in last_epochs], axis=0) for name in weights}

    def learn(self, training: Panel) -> None:
        self.names_ = training.names[np.unique(training.entries.forecaster)]
        self.weights_ = self._train(training, self.members, np.random.default_rng(self.seed))

    def retrained(self, training: Panel, runs: int) -> list[Self]:
        """Copies of this fitted network, each trained from its own starting weights and batch order."""
        copies = [copy(self) for _ in range(runs)]
        if not self.fitted_:
            return copies
        training = training.where(training.rows.matured)
        at_once = max(1, RUNS_AT_A_TIME // self.members)
        for first in track(range(0, runs, at_once), f"Initialisations, {at_once} at a time"):
            part = copies[first : first + at_once]
            trained = self._train(training, len(part) * self.members, np.random.default_rng([self.seed, first + 1]))
            for network, weights in zip(part, _split(trained, len(part)), strict=True):
                network.weights_ = weights
        return copies

    def pool(self, panel: Panel) -> Array:
        if not self.fitted_:
            return panel.mean(panel.entries.probability)
        # The weights say how many members there are, which in a saved fit need not be the default.
        count = len(self.weights_["w0"])
        members = [
            {name: torch.from_numpy(value) for name, value in each.items()} for each in _split(self.weights_, count)
        ]
        part = np.arange(len(panel)) * len(self.names_) // INPUTS_AT_A_TIME
        pooled = np.empty(len(panel))
        with one_thread():
            for number in np.unique(part):
                inputs = self._inputs(panel.where(part == number))[None]
                logits = torch.cat([self.forward(weights, inputs) for weights in members])
                pooled[part == number] = logits.double().sigmoid().mean(dim=0).numpy()
        return pooled


@dataclass
class Mlp(Network):
    """A multilayer perceptron with dropout, trained by Adam."""

    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    depends_on = "forecasts"

    def initial(self, rng: np.random.Generator, runs: int, inputs: int) -> dict[str, Array]:
        weights: dict[str, Array] = {}
        for layer, (wide, narrow) in enumerate(pairwise([inputs, *self.hidden, 1])):
            weights[f"w{layer}"] = _glorot(rng, runs, wide, narrow)
            weights[f"b{layer}"] = np.zeros((runs, 1, narrow))
        return weights

    def forward(self, weights: Weights, x: Tensor, rng: np.random.Generator | None = None) -> Tensor:
        for layer in range(len(self.hidden)):
            x = _dense(weights, layer, x).relu()
            if rng:
                kept = rng.random(tuple(x.shape), np.float32) >= self.dropout
                x = x * torch.from_numpy(kept * np.float32(1 / (1 - self.dropout)))
        return _dense(weights, len(self.hidden), x)[..., 0]

    def optimiser(self, weights: Weights) -> torch.optim.Optimizer:
        return torch.optim.Adam(weights.values(), self.rate, fused=True)


@dataclass
class Lstm(Network):
    """A long short-term memory network that is given the same input at each of `steps`, trained by RMSProp."""

    hidden: Sizes = (32, 16)
    steps: Count = 5
    depends_on = "forecasts"

    def initial(self, rng: np.random.Generator, runs: int, inputs: int) -> dict[str, Array]:
        weights = {}
        for layer, (wide, size) in enumerate(pairwise([inputs, *self.hidden])):
            weights[f"w{layer}"] = _glorot(rng, runs, wide, 4 * size)
            weights[f"r{layer}"] = _glorot(rng, runs, size, 4 * size)
            forget_gates_open = np.repeat([0.0, 1, 0, 0], size)
            weights[f"b{layer}"] = np.tile(forget_gates_open, (runs, 1, 1))
        last = len(self.hidden)
        weights[f"w{last}"] = _glorot(rng, runs, self.hidden[-1], 1)
        weights[f"b{last}"] = np.zeros((runs, 1, 1))
        return weights

    def forward(self, weights: Weights, x: Tensor, rng: np.random.Generator | None = None) -> Tensor:
        inputs = [_dense(weights, 0, x)] * self.steps
        for layer, size in enumerate(self.hidden):
            state = cell = x.new_zeros(*x.shape[:2], size)
            states = []
            for step in inputs:
                gates = torch.baddbmm(step, state, weights[f"r{layer}"])
                input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=2)
                cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
                state = output_gate.sigmoid() * cell.tanh()
                states.append(state)
            inputs = [_dense(weights, layer + 1, state) for state in states]
        return inputs[-1][..., 0]

    def optimiser(self, weights: Weights) -> torch.optim.Optimizer:
        return torch.optim.RMSprop(weights.values(), self.rate, alpha=0.9, eps=1e-8)
