"""The design study's comparisons are fair, and its cases are the bundled programme's."""

import pytest

import simulator
from simulator.studies.sweep.design import Design

PROGRAMME = simulator.load_scenario("by-date-programme")


def cases(sweep, overrides=None):
    design = Design(sweep, overrides)
    return {label["name"]: cell for label, cell in zip(design.labels, design.cells, strict=True)}


def visits(tournament):
    acts = tournament.orders if tournament.markets else tournament.forecasts
    return set(zip(acts["forecaster"], acts["question"], acts["time"], strict=True))


def test_every_design_gets_the_same_people_on_the_same_visits():
    # With no threshold, a poll records every visit.
    designs = cases("design-choices", {"questions.count": 3, "population.threshold": 0})
    poll, _ = simulator.simulate(designs["poll"])
    for name, scenario in designs.items():
        tournament, _ = simulator.simulate(scenario)
        assert tournament.questions.equals(poll.questions), name
        if tournament.markets:
            assert set() < visits(tournament) <= visits(poll), name
        else:
            assert visits(tournament) == visits(poll), name


@pytest.mark.parametrize("design", ["poll", "teams", "LMSR"])
def test_both_sweeps_start_from_the_programmes_arms(design):
    arm = PROGRAMME.arms[design.lower()]
    assert cases("design-choices")[design].arms["crowd"] == arm
    assert cases("design-assumptions")[f"as assumed / {design}"].arms["crowd"] == arm


def test_the_programme_borrows_what_was_tuned():
    tuned = simulator.load_scenario("markets-vs-polls")
    assert PROGRAMME.evidence == tuned.evidence
    assert PROGRAMME.population == tuned.population
    assert PROGRAMME.arms["teams"].sharing == tuned.arms["team"].sharing
    assert PROGRAMME.arms["teams"].herding == tuned.arms["team"].herding
    assumptions = cases("design-assumptions")
    for design, arm in {"poll": "independent", "teams": "team", "LMSR": "market"}.items():
        borrowed = assumptions[f"all take part as in the GJP / {design}"].arms["crowd"]
        assert borrowed.participation == tuned.arms[arm].participation
