"""A fingerprint changes with a user's code and the values that it reads, and with nothing else."""

import subprocess
import sys
from types import ModuleType

import pytest

from simulator.runs.shipping import fingerprint
from tests.helpers import write

HELPER = "SHIFT = 0\ndef shifted(value): return value + SHIFT"
NOTEBOOK = """
import dataclasses, enum, my_helper
from my_helper import shifted
LEVEL = 1
class Side(enum.Enum):
    YES = 1
class Base:
    weight = 1
    def level(self): return LEVEL
@dataclasses.dataclass
class Mine(Base):
    size: int = 1
    def pool(self): return super().level() * my_helper.SHIFT * Side.YES.value
def function(value): return shifted(value) * LEVEL
instance = Mine()
"""


@pytest.fixture
def names(monkeypatch, tmp_path):
    """What a notebook holds, which has imported a module of its user's."""
    helper = ModuleType("my_helper")
    helper.__file__ = str(tmp_path / "my_helper.py")
    exec(HELPER, vars(helper))
    monkeypatch.setitem(sys.modules, "my_helper", helper)
    defined = {"__name__": "__main__"}
    exec(NOTEBOOK, defined)
    return defined


@pytest.mark.parametrize(
    ("name", "change"),
    [
        *((name, "LEVEL = 2") for name in ("function", "Mine", "instance")),
        *((name, "my_helper.SHIFT = 2") for name in ("function", "Mine", "instance")),
        ("function", "def shifted(value): return value - 1"),
        ("Mine", "Base.weight = 2"),
        ("Mine", "Base.level = lambda self: -LEVEL"),
        ("Mine", "class Side(enum.Enum): YES = 2"),
        ("instance", "instance.note = 2"),
    ],
)
def test_a_change_to_anything_that_an_object_uses_counts(names, name, change):
    before = fingerprint(names[name])
    names["UNUSED"] = 2
    assert fingerprint(names[name]) == before
    exec(change, names)
    assert fingerprint(names[name]) != before


@pytest.mark.parametrize("body", ["import my_helper", "def inner():\n        from . import other"])
def test_code_that_imports_as_it_runs_never_counts_as_unchanged(names, body):
    exec(f"def shifted(value):\n    {body}", names)
    assert fingerprint(names["function"]) != fingerprint(names["function"])


def test_a_scripts_class_has_one_digest_in_every_process():
    write("my_helper.py", HELPER)
    write("study.py", f"{NOTEBOOK}\nfrom simulator._utils.plugins import Supplied\nprint(Supplied(instance).digest())")
    first, second = (subprocess.check_output([sys.executable, "study.py"]) for _ in range(2))
    assert first == second
