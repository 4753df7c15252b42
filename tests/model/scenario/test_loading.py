import pytest

from simulator import InputError, load_scenario, schema
from simulator._utils.sections import dump
from simulator.model.scenario.loading import bundled, parse_overrides
from simulator.studies.sweep.design import Design
from tests.helpers import write

BOMB = "a: &a [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{b}: &{b} [{', '.join([f'*{a}'] * 10)}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("questoins: {count: 3}", "Did you mean 'questions'"),
        ("arms: {a: {kind: team, herdin: 1}}", r"arms.a: unknown key 'herdin'. Did you mean 'herding'"),
        ("seed: 1\nseed: 2", "line 2: the key 'seed' is given twice"),
        ("arms: {a: {kind: auction}}", "kind must be poll"),
        ("questions: {count: -1}", "questions.count"),
        ("questions: {count: true}", "cannot be true"),
        ("population: {skill: 1.5}", "skill must lie between 0 and 1"),
        ("population: {noise: {distribution: cauchy}}", "population.noise"),
        ("population: {correlations: {skill: {noise: 0.9, bias: 0.9}}}", "contradict"),
        ("seed: [", "line 1"),
        ("- seed", "key: value"),
        ("extends: s.yaml", "extends itself"),
        ("seed: " + "[" * 500 + "]" * 500, "nests more than 20"),
        (BOMB, "more than 50,000 values"),
        ("#" * 1_000_001, "larger than the limit"),
        ("questions: {count: 100000}\narms: {a: {size: 100000}}", "the limit is 50,000,000"),
        ("seed: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_name_the_file_and_the_cause(text, message):
    with pytest.raises(InputError, match=f"s.yaml.*{message}"):
        load_scenario(write("s.yaml", text))


def test_yaml_is_read_as_people_mean_it():
    scenario = load_scenario(write("s.yaml", "seed: 010\nevidence: {remainder: 1e-3}\narms: {no: {size: 3}, 2024: {}}"))
    assert (scenario.seed, scenario.evidence.remainder, list(scenario.arms)) == (10, 0.001, ["no", "2024"])


def test_a_scenario_extends_another():
    write("base/a.yaml", "extends: quickstart\narms: {team: null, market: {size: 7}}\naggregators: [mine.py:f]")
    scenario = load_scenario(write("b.yaml", "extends: base/a.yaml\npopulation: {activity: {distribution: uniform}}"))
    assert {name: (arm.kind, arm.size) for name, arm in scenario.arms.items()} == {
        "independent": ("poll", 90),
        "market": ("cda", 7),
    }
    assert scenario.population.activity.high == 1
    assert scenario.aggregators[0].name.endswith("base/mine.py:f")


def test_a_scenario_that_changes_nothing_is_its_parent():
    parent = load_scenario("estimates", {"description": ""})
    assert load_scenario({"extends": "estimates"}) == parent
    assert load_scenario({"extends": str(write("a.yaml", "extends: estimates"))}) == parent


def test_overrides_reach_defaults_arms_and_aggregators():
    pairs = [
        "population.noise.median=2",
        "arms.market.size=5",
        "aggregators=mean,strong=gjp(a=2, decay=0.5)",
        "aggregators.strong.a=3",
    ]
    scenario = load_scenario({}, parse_overrides(pairs))
    assert scenario.population.noise.median == 2
    assert scenario.population.noise.sigma == load_scenario({}).population.noise.sigma
    assert (scenario.arms["market"].kind, scenario.arms["market"].size, len(scenario.arms)) == ("cda", 5, 3)
    assert (scenario.aggregators[1].label, scenario.aggregators[1].params) == ("strong", {"a": 3, "decay": 0.5})


@pytest.mark.parametrize("key", ["arms.markt.size", "arms.markt.participation.activity"])
def test_a_misspelt_arm_does_not_become_a_new_one(key):
    with pytest.raises(InputError, match="Did you mean 'market'"):
        load_scenario("quickstart", {key: 5})


@pytest.mark.parametrize("name", bundled())
def test_a_resolved_scenario_loads_as_itself(name):
    scenario = load_scenario(name)
    assert load_scenario(write("s.yaml", dump(scenario.model_dump(mode="json")))) == scenario


def test_every_key_has_a_description():
    keys = schema()
    assert {"seed", "arms.NAME.liquidity", "population.skill", "evaluation.protocol"} <= set(keys["key"])
    assert (keys["description"].str.len() > 5).all()


@pytest.mark.parametrize("name", bundled("sweeps"))
def test_bundled_sweeps_have_distinct_cells(name):
    cells = Design(name).cells
    assert len({cell.model_dump_json() for cell in cells}) == len(cells) > 5


def test_an_empty_list_of_values_names_its_key():
    with pytest.raises(InputError, match=r"grid\.evidence\.lure"):
        Design({"grid": {"evidence.lure": []}})


def test_a_fixed_list_stays_one_value():
    design = Design({"set": {"questions.prior": [0.2, 0.8]}, "grid": {"seed": [1, 2, 3]}})
    assert [cell.questions.prior for cell in design.cells] == [(0.2, 0.8)] * 3


def test_samples_round_only_whole_number_keys():
    design = Design({"sample": {"count": 8, "ranges": {"arms.team.size": [10, 50], "evidence.lure": [0, 1]}}})
    assert sorted(int(8 * cell.evidence.lure) for cell in design.cells) == list(range(8))
    assert all(10 <= cell.arms["team"].size <= 50 for cell in design.cells)


def test_a_listed_word_may_have_any_letter_case():
    typed = {"arms": {"m": {"kind": "CDA"}}, "evaluation": {"weighting": "Equal", "protocol": "KFold"}}
    clean = {"arms": {"m": {"kind": "cda"}}, "evaluation": {"weighting": "equal", "protocol": "kfold"}}
    assert load_scenario(typed) == load_scenario(clean)
