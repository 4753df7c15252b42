import numpy as np
import pytest

from simulator.aggregators.fitting import OPERATORS, Archive, Borg, Solution


def zdt1(x):
    g = 1 + 9 * x[1:].mean()
    return x[0], g * (1 - np.sqrt(x[0] / g))


def dtlz2(x):
    radius, (a, b) = 1 + ((x[2:] - 0.5) ** 2).sum(), x[:2] * np.pi / 2
    return radius * np.cos(a) * np.cos(b), radius * np.cos(a) * np.sin(b), radius * np.sin(a)


def distances(points, others):
    return np.linalg.norm(points[:, None] - others, axis=2).min(axis=1)


def test_it_finds_the_front_of_zdt1():
    sizes = []

    def watched(x):
        sizes.append(len(borg.population))
        return zdt1(x)

    borg = Borg(watched, 30, (0.01, 0.01))
    found, f1 = np.array([solution.objectives for solution in borg.run(12_000)]), np.linspace(0, 1, 1000) ** 2
    front = np.c_[f1, 1 - np.sqrt(f1)]
    assert distances(found, front).mean() < 0.005
    assert distances(front, found).mean() < 0.015
    # Only a restart makes the population grow.
    assert max(sizes) > 150
    assert borg.operator_chances().max() > 1.5 / len(OPERATORS)


def test_it_finds_the_front_of_dtlz2():
    found = np.array([solution.objectives for solution in Borg(dtlz2, 12, (0.05,) * 3).run(10_000)])
    front = abs(np.random.default_rng(0).normal(size=(500, 3)))
    assert np.linalg.norm(found, axis=1).mean() < 1.02
    assert distances(front / np.linalg.norm(front, axis=1, keepdims=True), found).mean() < 0.06


def test_the_archive_keeps_one_solution_a_box():
    archive = Archive((1, 1))
    for objectives in [(2.5, 2.5), (2.9, 2.1), (2.2, 2.2), (0.5, 5.5), (3.0, 2.0)]:
        archive.add(Solution(np.zeros(1), np.array(objectives), None))
    assert [tuple(solution.objectives) for solution in archive.solutions] == [(2.2, 2.2), (0.5, 5.5)]
    assert archive.progress == 2


@pytest.mark.parametrize(("archived", "share"), [(1, 0), (2, 0.25)])
def test_the_archives_parent_can_take_any_place(archived, share):
    borg = Borg(zdt1, 1, (0.1, 0.1))
    borg.population = [Solution(np.zeros(1), np.ones(2), None)] * 10
    borg.archive.solutions = [Solution(np.ones(1), np.zeros(2), None)] * archived
    from_archive = np.mean([borg.parents(4) for _ in range(2000)], axis=0)
    assert from_archive == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize("name", ["spx", "undx", "pcx"])
def test_multi_parent_offspring_centre_where_they_should(name):
    rng = np.random.default_rng(0)
    operator, count = OPERATORS[name]
    parents = rng.random((count, 15))
    centre = {"spx": parents.mean(axis=0), "undx": parents[:-1].mean(axis=0), "pcx": parents[0]}[name]
    children = np.array([operator(parents, rng) for _ in range(1500)])
    assert children.mean(axis=0) == pytest.approx(centre, abs=0.05)
    assert children.std(axis=0).min() > 0.01
    assert operator(np.full((count, 15), 0.3), rng) == pytest.approx(0.3)
