"""Train `pretrained` from scratch on simulated tournaments, and write its weights into the package."""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import torch
from set_network import SetNetwork
from threadpoolctl import threadpool_limits

import simulator
from simulator._utils.arrays import Array, starts_of
from simulator.aggregators.pretrained import NOTHING, WEIGHTS, Features, describe, log_odds, remember
from simulator.evaluation.plan import Fold, Plan, spread_out, training_panel
from simulator.evaluation.scores import posterior_path
from simulator.evaluation.settings import Settings
from simulator.model.scenario.loading import build_scenario

# No other study uses seeds from here up.
FIRST_SEED = 1_000_000
TARGETS = 16
Example = tuple[Features, Array]


def random_world(rng: np.random.Generator) -> dict[str, Any]:
    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    timed = rng.random() < 0.2
    size = round(between(3, 400))
    skill = rng.uniform(0.1, 0.85)
    concentration = between(1, 20)
    coverage = min(1, between(0.15, 2))
    edge = between(0.02, 0.5)
    tilt = rng.choice([0, rng.normal(0, 0.8)])
    prior = 1 / (1 + np.exp(-(np.log(edge / (1 - edge)) * np.array([1, -1]) + tilt)))
    several = rng.choice([0, 0, 0, 0.2])
    return {
        "worlds": "untuned",
        "questions": {
            "count": TARGETS + round(min(between(8, 60 if timed else 400), 15_000 / size / coverage)),
            "one_shot": not timed,
            "season_days": 60,
            "median_days": 40,
            "multi_option": several / 2,
            "ordered": several / 2,
            "prior": prior.tolist(),
        },
        "evidence": {
            "pieces": round(between(4, 60)),
            "early": rng.uniform(0.3, 1),
            "remainder": between(0.02, 0.7),
            "overlap": rng.uniform(0, 2.5),
            "lure": rng.uniform(0, 1.2),
        },
        "population": {
            "skill": {"distribution": "beta", "a": skill * concentration, "b": (1 - skill) * concentration},
            "calibration": {"distribution": "lognormal", "median": between(0.5, 1.8), "sigma": rng.uniform(0, 0.6)},
            "bias": {"distribution": "normal", "mean": rng.normal(0, 0.4), "sd": rng.uniform(0, 0.8)},
            "noise": {"distribution": "lognormal", "median": between(0.3, 2), "sigma": rng.uniform(0, 0.6)},
            "susceptibility": {"distribution": "normal", "mean": 1, "sd": rng.uniform(0, 1.2)},
            "coverage": coverage,
            "activity": {"distribution": "lognormal", "median": between(0.3, 6), "sigma": 1},
            "rounding": rng.choice([0.01, 0.01, 0.05, 0.1]),
            "types": {"random": {"share": rng.choice([0, 0, rng.uniform(0, 0.3)]), "agent": "zero-intelligence"}},
        },
        "arms": {"crowd": {"size": size, "shows_crowd": bool(rng.random() < 0.2), "herding": rng.uniform(0, 1)}},
    }


def examples(seed: int) -> list[Example]:
    """One world's questions, asked with no history, with some of it and with all of it. The target is the oracle."""
    rng = np.random.default_rng(seed)
    tournament, truth = simulator.simulate(build_scenario(random_world(rng), {"seed": seed}))
    if tournament.forecasts.empty:
        return []
    plan = Plan(tournament, Settings(protocol="kfold"), "crowd")
    timeline = plan.timelines["crowd", "forecasts"]
    cases = plan.cases
    oracle = posterior_path(tournament, truth.oracle, cases)
    count = len(plan.calendar)
    made = []
    for share in (0, rng.random() ** 2, 1):
        rank = rng.permutation(count)
        known = rank >= count - share * (count - TARGETS)
        days = spread_out(cases, plan.scored & (rank < TARGETS)[cases.question], 4)
        days = days[np.sort(rng.permutation(len(days))[:TARGETS])]
        if len(days):
            training = training_panel(timeline, cases, Fold(known, known, plan.scored), 3)
            memory = remember(training) if len(training.questions) >= 3 else NOTHING
            panel = timeline.panel(cases.question[days], cases.day[days], known)
            made.append((describe(panel, memory), oracle[cases.rows(days)].astype(np.float32)))
    return made


def loss_on(network: SetNetwork, batch: list[Example]) -> torch.Tensor:
    parts, targets = zip(*batch, strict=True)
    offsets = starts_of(np.array([len(target) for target in targets]))
    row = np.concatenate([part.row + offset for part, offset in zip(parts, offsets, strict=True)])
    joined = Features(np.vstack([part.entries for part in parts]), np.vstack([part.rows for part in parts]), row)
    return (network(joined).sigmoid() - torch.from_numpy(np.concatenate(targets))).square().mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=4000)
    parser.add_argument("--epochs", type=int, default=12)
    options = parser.parse_args()
    started = time.perf_counter()
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        worlds = list(pool.map(examples, range(FIRST_SEED, FIRST_SEED + options.worlds), chunksize=20))
    cut = len(worlds) // 20
    held_out = [example for world in worlds[:cut] for example in world]
    training = [example for world in worlds[cut:] for example in world]
    print(f"{len(training)} examples in {time.perf_counter() - started:.0f} s", flush=True)

    torch.manual_seed(0)
    torch.set_num_threads(1)
    network = SetNetwork()
    rng = np.random.default_rng(0)
    batches = len(training) // 16
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.005, total_steps=options.epochs * batches)
    for epoch in range(options.epochs):
        for chosen in np.array_split(rng.permutation(len(training)), batches):
            optimiser.zero_grad()
            loss_on(network, [training[i] for i in chosen]).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 0.1)
            optimiser.step()
            schedule.step()
        with torch.no_grad():
            print(f"epoch {epoch + 1}: held-out regret {loss_on(network, held_out):.4f} (0 to 1 scale)", flush=True)
    np.savez_compressed(WEIGHTS, **{name: value.numpy() for name, value in network.state_dict().items()})
    features, _ = held_out[0]
    np.testing.assert_allclose(log_odds(features), network(features).detach(), atol=1e-4)
    print(f"{WEIGHTS.stat().st_size:,} bytes in {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main()
