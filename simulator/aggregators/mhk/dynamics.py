"""The dynamics themselves, compiled.

Two things make them fast. The triangle inequality through the crowd's centre settles most pairs
without measuring their distance. And most agents see nearly everyone, so a peer sum is the column
total less the few who are left out.

Throughout, `i` and `j` are agents and `q` is a question. `x` holds opinions, and `u` the same after the f-mean's
transform. `has` is 1 where an agent answered; without gaps, one row serves all. `overlap` counts the questions that
two agents share, and peers need `least` of them. `radius` is an agent's distance from the crowd's centre.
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
    """Mark agent i and its peers. Only those whom the radii leave in doubt are measured."""
    dense = len(has) == 1
    for j in range(len(peers)):
        peers[j] = (overlap[i, j] >= least) & ((radius[i] + radius[j]) ** 2 <= eps * overlap[i, j])
    for j in range(len(peers)):
        limit = eps * overlap[i, j]
        if peers[j] or overlap[i, j] < least:
            continue
        if dense and (radius[i] - radius[j]) ** 2 > limit:
            continue
        distance = ZERO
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
    one_row_serves_all = len(values) < len(peers)
    if one_row_serves_all:
        sums[:] = np.float32(count)
        return
    most = 2 * count > len(peers)
    sign = -ONE if most else ONE
    for q in range(len(sums)):
        sums[q] = total[q] if most else ZERO
    for j in range(len(peers)):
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
    cells = np.empty((bounds[-1], 2), np.uint32)
    if len(cells) == 0:
        return bounds, cells
    filled = 0
    for i in range(agents):
        answered = np.flatnonzero(has[i])
        for j in range(agents):
            if 0 < overlap[i, j] < least:
                for q in answered:
                    if has[j, q]:
                        cells[filled, 0] = j
                        cells[filled, 1] = q
                        filled += 1
    return bounds, cells


@compiled
def _sum_acquaintances(i: int, strangers: Any, u: Any, total: Any, answers: Any, sums: Any, counts: Any) -> None:
    """The totals without the strangers. Agent i itself stays in, as in `_sum_peers`."""
    for q in range(len(sums)):
        sums[q] = total[q]
        counts[q] = answers[q]
    for cell in range(len(strangers)):
        j = strangers[cell, 0]
        q = strangers[cell, 1]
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
    """Move one agent's opinions toward its peers', and return how far in all."""
    change = ZERO
    for q in range(len(x)):
        shift = (pull if shares[q] > ZERO else ZERO) * (target[q] - x[q])
        x[q] += shift
        change += abs(shift)
    return change


@compiled
def _enter(x: Any, has: Any, centre: Any, u: Any, total: Any, drift: Any) -> Any:
    """Add one agent to the totals of transformed opinions and of gaps to the centre, and return its radius."""
    distance = ZERO
    for q in range(len(x)):
        u[q] *= has[q]
        total[q] += u[q]
        gap = (x[q] - centre[q]) * has[q]
        drift[q] += gap
        distance += gap * gap
    return np.sqrt(distance)


@compiled
def _iterate(
    x: Any, has: Any, overlap: Any, alpha: Any, eps: Any, variant: int, steps: int, least: int, classic: bool
) -> None:
    """Update `x` in place."""
    agents, width = x.shape
    # What to take off a sum over an agent and its peers: in the classic model, one is one's own peer.
    own = ZERO if classic else ONE
    answers = has.sum(axis=0) * np.float32(agents // len(has))
    fewest_shared = np.array([max(overlap[i].min(), least) for i in range(agents)])
    bounds, strangers = _strangers(has, overlap, least)

    # A picky agent leaves someone out, and so needs sums and counts of its own.
    picky = np.empty(agents, np.bool_)
    sums = np.empty_like(x)
    counts = np.empty_like(x)
    # Room to work in, for one agent at a time.
    peers = np.empty(agents, np.bool_)
    shares = np.zeros(width, np.float32)
    mean = np.zeros(width, np.float32)
    target = np.zeros(width, np.float32)

    u = np.empty_like(x)
    radius = np.empty(agents, np.float32)
    total = np.zeros(width, np.float32)
    drift = np.zeros(width, np.float32)
    centre = (x * has).sum(axis=0) / answers
    for i in range(agents):
        forward(variant, x[i], centre, u[i])
        radius[i] = _enter(x[i], has[i % len(has)], centre, u[i], total, drift)

    for step in range(steps):
        widest = radius.max()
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

        old_total = total.copy()
        old_centre = centre
        centre = centre + drift / answers
        total[:] = 0
        drift[:] = 0
        change = ZERO
        for i in range(agents):
            opinions = x[i]
            mine = u[i]
            answered = has[i % len(has)]
            # Without gaps, those who see everyone all have the same shares.
            if i == 0 or picky[i] or picky[i - 1] or len(has) > 1:
                _shares(counts[i] if picky[i] else answers, answered, own, shares)
            _mean_of_peers(sums[i] if picky[i] else old_total, shares, mine, own, mean)
            back(variant, mean, old_centre, target)
            change += _move(opinions, target, shares, ONE - alpha[i])
            forward(variant, opinions, centre, mine)
            radius[i] = _enter(opinions, answered, centre, mine, total, drift)
        if change * (steps - step) < SETTLED * answers.sum():
            break


class Dynamics:
    """Opinions as forecasters by questions, with NaN for gaps, ready to be run under any parameters."""

    def __init__(self, opinions: Array, variant: str, min_overlap: int = 1) -> None:
        self.variant = list(TRANSFORMS).index(variant)
        self.min_overlap = min(min_overlap, opinions.shape[1])
        self.has = np.ascontiguousarray(np.isfinite(opinions))
        self.start = np.ascontiguousarray(np.where(self.has, opinions, 0.5), np.float32)
        answered = self.has.astype(np.float32)
        self.overlap = answered @ answered.T
        self._answered = answered[:1] if self.has.all() else answered

    def opinions(self, alpha: Array, eps: Array, iterations: int, classic: bool = False) -> Array:
        """Everyone's final opinions; gaps hold 0.5. In the classic model, one is one's own peer."""
        alpha = alpha.astype(np.float32)
        eps = eps.astype(np.float32)
        x = self.start.copy()
        _iterate(x, self._answered, self.overlap, alpha, eps, self.variant, iterations, self.min_overlap, classic)
        return x

    def pool(self, alpha: Array, eps: Array, iterations: int, classic: bool = False) -> Array:
        return self.opinions(alpha, eps, iterations, classic).mean(axis=0, dtype=float, where=self.has)
