"""The simulation's numbers are frozen: tidying the model must not move any of them."""

import hashlib

import simulator

EVERY_MECHANISM = {
    "seed": 3,
    "seasons": 2,
    "questions": {"count": 14, "season_days": 40, "median_days": 14, "batch_days": 3, "multi_option": 0.2},
    "evidence": {"early": 0.6},
    "population": {"activity": 8, "types": {"random": {"share": 0.1, "agent": "zero-intelligence"}}},
    "manipulators": {"count": 1},
    "arms": {
        "poll": {"size": 20, "shows_crowd": True, "trained": 0.5},
        "team": {"kind": "team", "size": 20, "team_size": 5},
        "elite": {"kind": "elite", "share": 0.15},
        "auction": {"kind": "cda", "size": 20, "parallel": 2, "merge_day": 15, "market_maker": {"contracts": 5}},
        "lmsr": {"kind": "lmsr", "size": 12},
    },
}


def checksum(tables):
    digest = hashlib.sha256()
    for table in tables:
        numbers = table.select_dtypes(["number", "bool", "datetime"])
        digest.update(numbers.to_csv(index=False, lineterminator="\n", float_format="{:z.6f}".format).encode())
    return digest.hexdigest()[:16]


def test_a_tournament_with_every_mechanism_keeps_its_checksum():
    tournament, truth = simulator.simulate(EVERY_MECHANISM)
    known = truth.knowledge[truth.knowledge["arm"].isin(tournament.polls)]
    assert checksum([tournament.forecasts[["time", "probability"]], truth.oracle, known]) == "1fe5d457242128e8"
    trading = [tournament.prices, tournament.orders, tournament.trades, tournament.accounts]
    assert checksum(trading) == "f1be2de96699a3f8"
    assert checksum([truth.traits]) == "097c31d70159e840"
    assert "".join(outcome[0] for outcome in tournament.questions["outcome"]) == "yycnnnabbnyyaeydnnyaabbnncya"
