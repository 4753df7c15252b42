"""The dynamics themselves, compiled.

Two things make them fast. The triangle inequality through the crowd's centre settles most pairs
without measuring their distance. And most agents see nearly everyone, so a peer sum is the column
total less the few who are left out.
"""

from typing import Any

import numpy as np

from simulator.aggregators.means import TRANSFORMS
from simulator.aggregators.mhk.transforms import HALF, ONE, ZERO, back, compiled, forward
from simulator.arrays import Array

# The most that the iterations still to come may change, for them to be skipped.
SETTLED = 1e-7


@compiled
def _find_peers(i: int, x: Any, has: Any, overlap: Any, radius: Any, eps: float, least: int, peers: Any) -> None:
    dense = len(has) == 1
    for j in range(len(peers)):
        peers[j] = (overlap[i, j] >= least) & ((radius[i] + radius[j]) ** 2 <= eps * overlap[i, j])
    for j in range(len(peers)):
        limit, distance = eps * overlap[i, j], ZERO
        if peers[j] or overlap[i, j] < least or (dense and (radius[i] - radius[j]) ** 2 > limit):
            continue
        if dense:
            for q in range(x.shape[1]):
                distance += (x[i, q] - x[j, q]) * (x[i, q] - x[j, q])
        else:
            for q in range(x.shape[1]):
                distance += (x[i, q] - x[j, q]) * (x[i, q] - x[j, q]) * has[i, q] * has[j, q]
        peers[j] = distance <= limit
    peers[i] = True


@compiled
def _sum_peers(peers: Any, values: Any, total: Any, sums: Any) -> None:
    """Add up the peers' values, or take the others' off the total, whichever are fewer."""
    count = peers.sum()
    most = 2 * count > len(peers)
    base, sign = (ONE, -ONE) if most else (ZERO, ONE)
    for q in range(len(sums)):
        sums[q] = np.float32(count) if len(values) < len(peers) else base * total[q]
    for j in range(len(peers) if len(values) == len(peers) else 0):
        if peers[j] != most:
            for q in range(len(sums)):
                sums[q] += sign * values[j, q]


@compiled
def _strangers(has: Any, overlap: Any, least: int) -> tuple[Any, Any]:
    """For each agent, the few cells that it shares with those who overlap too little to be its peers."""
    agents = len(overlap)
    bounds = np.zeros(agents + 1, np.int64)
    for i in range(agents):
        shared = overlap[i].astype(np.int64)
        bounds[i + 1] = bounds[i] + shared[shared < least].sum()
    cells, filled = np.empty((bounds[-1], 2), np.uint32), 0
    for i in range(agents if len(cells) else 0):
        answered = np.flatnonzero(has[i])
        for j in range(agents):
            if 0 < overlap[i, j] < least:
                for q in answered:
                    if has[j, q]:
                        cells[filled, 0], cells[filled, 1] = j, q
                        filled += 1
    return bounds, cells


@compiled
def _sum_acquaintances(i: int, strangers: Any, u: Any, total: Any, answers: Any, sums: Any, counts: Any) -> None:
    """The totals without the strangers. Agent i itself stays in, as in `_sum_peers`."""
    for q in range(len(sums)):
        sums[q], counts[q] = total[q], answers[q]
    for cell in range(len(strangers)):
        j, q = strangers[cell, 0], strangers[cell, 1]
        if j != i:
            sums[q] -= u[j, q]
            counts[q] -= ONE


@compiled
def _shares(counts: Any, has: Any, own: Any, out: Any) -> None:
    """Each peer's share in the mean; zero where there is no peer, or no opinion to move."""
    for q in range(len(out)):
        others = counts[q] - own
        out[q] = has[q] / others if others > HALF else ZERO


@compiled
def _mean_of_peers(sums: Any, shares: Any, mine: Any, own: Any, out: Any) -> None:
    for q in range(len(out)):
        out[q] = (sums[q] - own * mine[q]) * shares[q]


@compiled
def _move(x: Any, target: Any, shares: Any, pull: Any) -> Any:
    change = ZERO
    for q in range(len(x)):
        shift = (pull if shares[q] > ZERO else ZERO) * (target[q] - x[q])
        x[q] += shift
        change += abs(shift)
    return change


@compiled
def _enter(x: Any, has: Any, centre: Any, u: Any, total: Any, column: Any) -> Any:
    """Add one agent to the totals of transformed and plain opinions. Return its distance from the centre."""
    distance = ZERO
    for q in range(len(x)):
        u[q] *= has[q]
        total[q] += u[q]
        gap = (x[q] - centre[q]) * has[q]
        column[q] += gap
        distance += gap * gap
    return np.sqrt(distance)


@compiled
def _iterate(
    x: Any, has: Any, overlap: Any, alpha: Any, eps: Any, variant: int, steps: int, least: int, classic: bool
) -> None:
    """Update `x` in place. `has` is 1 where an agent answered; without gaps, one row serves all."""
    agents, width = x.shape
    u, sums, counts = np.empty_like(x), np.empty_like(x), np.empty_like(x)
    peers, picky, radius = np.empty(agents, np.bool_), np.empty(agents, np.bool_), np.empty(agents, np.float32)
    total, column, mean, target, shares = [np.zeros(width, np.float32) for _ in range(5)]
    fewest_shared = np.array([max(overlap[i].min(), least) for i in range(agents)])
    bounds, strangers = _strangers(has, overlap, least)
    answers, own = has.sum(axis=0) * np.float32(agents // len(has)), ZERO if classic else ONE
    centre = (x * has).sum(axis=0) / answers
    for i in range(agents):
        forward(variant, x[i], centre, u[i])
        radius[i] = _enter(x[i], has[i % len(has)], centre, u[i], total, column)

    for step in range(steps):
        widest, change = radius.max(), ZERO
        for i in range(agents):
            # No distance exceeds 1.
            narrow = eps[i] < 1 and (radius[i] + widest) ** 2 > eps[i] * fewest_shared[i]
            picky[i] = narrow or bounds[i] < bounds[i + 1]
            if narrow:
                _find_peers(i, x, has, overlap, radius, eps[i], least, peers)
                _sum_peers(peers, u, total, sums[i])
                _sum_peers(peers, has, answers, counts[i])
            elif picky[i]:
                _sum_acquaintances(i, strangers[bounds[i] : bounds[i + 1]], u, total, answers, sums[i], counts[i])
        old_total, old_centre, centre = total.copy(), centre, centre + column / answers
        total[:], column[:] = 0, 0
        for i in range(agents):
            opinions, mine, answered = x[i], u[i], has[i % len(has)]
            # Without gaps, those who see everyone all have the same shares.
            if i == 0 or picky[i] or picky[i - 1] or len(has) > 1:
                _shares(counts[i] if picky[i] else answers, answered, own, shares)
            _mean_of_peers(sums[i] if picky[i] else old_total, shares, mine, own, mean)
            back(variant, mean, old_centre, target)
            change += _move(opinions, target, shares, ONE - alpha[i])
            forward(variant, opinions, centre, mine)
            radius[i] = _enter(opinions, answered, centre, mine, total, column)
        if change * (steps - step) < SETTLED * answers.sum():
            break


class Dynamics:
    """Opinions as forecasters by questions, with NaN for gaps, ready to be run under any parameters."""

    def __init__(self, opinions: Array, variant: str, min_overlap: int = 1) -> None:
        self.variant, self.min_overlap = list(TRANSFORMS).index(variant), min(min_overlap, opinions.shape[1])
        self.has = np.ascontiguousarray(np.isfinite(opinions))
        self.start = np.ascontiguousarray(np.where(self.has, opinions, 0.5), np.float32)
        self._answered = self.has.astype(np.float32)
        self.overlap = self._answered @ self._answered.T
        self._answered = self._answered[: 1 if self.has.all() else None]

    def opinions(self, alpha: Array, eps: Array, iterations: int, classic: bool = False) -> Array:
        """Everyone's final opinions; gaps hold 0.5. In the classic model, one is one's own peer."""
        parameters = alpha.astype(np.float32), eps.astype(np.float32), self.variant, iterations
        x = self.start.copy()
        _iterate(x, self._answered, self.overlap, *parameters, self.min_overlap, classic)
        return x

    def pool(self, alpha: Array, eps: Array, iterations: int, classic: bool = False) -> Array:
        return self.opinions(alpha, eps, iterations, classic).mean(axis=0, dtype=float, where=self.has)
