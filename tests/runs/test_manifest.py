import json
import shutil
from pathlib import Path

import pytest

from tests.helpers import ROOT, write

STORED = ROOT / "tests/stored/version1"
GOOD = json.loads((STORED / "run/manifest.json").read_text())
NEEDED = [
    "made_by",
    "format",
    "kind",
    "title",
    "protocol",
    "baseline",
    "notes",
    "settings",
    "replicates",
    "seed",
    "files",
]
OUTSIDE = ["../mine.txt", "/mine.txt", "tables/../../mine.txt", "..\\mine.txt", "C:mine.txt", "", "a\0"]
DAMAGED = [
    b"\xff\xfe{",
    b'{"made_by": "\xe9"}',
    b"",
    b"[" * 5000,
    ["ptsim"],
    *({key: value for key, value in GOOD.items() if key != missing} for missing in NEEDED),
    *(GOOD | {key: wrong} for key in NEEDED for wrong in (None, [3], -1)),
    *(GOOD | {"files": [*GOOD["files"], name]} for name in OUTSIDE),
    GOOD | {"files": []},
    GOOD | {"replicates": 3},
    GOOD | {"settings": {"folds": "many"}},
]


def damage(content):
    Path("out/manifest.json").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())


@pytest.mark.parametrize(
    "command",
    [
        "report out",
        "compare out -a mean",
        "aggregate out -a mean",
        "export out --out new",
        "twin out",
        "bootstrap out --workers 1",
        "compare f.csv -a mean --out out --overwrite",
        "bootstrap f.csv -a mean --workers 1 --out out",
    ],
)
def test_a_damaged_manifest_gets_one_message(command, ptsim):
    shutil.copytree(STORED / "run", "out")
    write("mine.txt", "keep")
    write("f.csv", "forecaster,question,probability,outcome\na,q,0.8,1")
    for content in DAMAGED if command == "report out" else DAMAGED[::7]:
        damage(content)
        code, printed = ptsim(*command.split())
        assert code == 2, content
        assert "manifest.json" in printed
        assert len(printed.splitlines()) == 1
    assert Path("mine.txt").read_text() == "keep"


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("run", {"format": 99, "kind": "new"}, "newer ptsim"),
        ("run", {"baseline": ["no", "such"]}, "no/such was not scored"),
        ("sweep", {"keys": ["other"]}, "its keys are not"),
        ("sweep", {"failures": 3}, "failures"),
        ("sweep", {"sensitivity": [3]}, "sensitivity"),
    ],
)
def test_a_manifest_must_agree_with_its_folder(kind, change, message, ptsim):
    shutil.copytree(STORED / kind, "out")
    damage(json.loads(Path("out/manifest.json").read_text()) | change)
    code, printed = ptsim("report", "out")
    assert code == 2
    assert message in printed
