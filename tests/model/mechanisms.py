"""Scenarios that between them use every built-in rule."""

EVERY_MECHANISM = {
    "seed": 3,
    "worlds": "untuned",
    "seasons": 2,
    "questions": {
        "count": 24,
        "season_days": 40,
        "median_days": 14,
        "batch_days": 3,
        "by_date": 0.25,
        "base_rate": 0.5,
        "numeric": 0.2,
        "multi_option": 0.25,
        "ordered": 0.25,
        "meta": True,
    },
    "evidence": {"early": 0.6},
    "population": {
        "activity": 8,
        "overprecision": 1.5,
        "horizon": {"distribution": "lognormal", "median": 15, "sigma": 0.7},
        "learning": {"distribution": "choice", "values": [0, 1]},
        "rounding": {"distribution": "choice", "values": [0, 0.01, 0.05]},
    },
    "manipulators": {"count": 1, "budget": 30},
    "arms": {
        "alone": {"size": 10, "incentive": "rank"},
        "poll": {"size": 15, "shows_crowd": True, "trained": 0.5, "incentive": "rank"},
        "team": {"kind": "team", "size": 15, "team_size": 5},
        "elite": {"kind": "elite", "share": 0.15},
        "auction": {"kind": "cda", "size": 20, "parallel": 3, "merge_day": 15, "merge_into": 2},
        "seeded": {"kind": "cda", "size": 10, "market_maker": {"contracts": 5}, "first_season": 2},
        "lmsr": {"kind": "lmsr", "size": 12, "parallel": 2, "merge_day": 20, "incentive": "rank"},
        "pool": {"kind": "parimutuel", "size": 12},
    },
}
# The mechanisms that the untuned world leaves off.
WITH_NEGLECT_AND_DRIFT = {
    "population.neglect": {"distribution": "choice", "values": [0, 0.6, 1]},
    "population.specialisation": 0.8,
    "population.drift": 1,
}
WITH_RANDOM_AGENTS = {"population.types.random": {"share": 0.2, "agent": "zero-intelligence"}}
