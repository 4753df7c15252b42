"""The docs' commands run, in order, page by page."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from simulator.aggregators.registry import BUILT_IN
from simulator.io.named import NAMED
from tests.helpers import ROOT, scores_of, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"


def run_commands(block, ptsim, only_check_options):
    for line in block.splitlines():
        if not line.startswith("ptsim"):
            continue
        arguments = shlex.split(line, comments=True)[1:]
        if only_check_options:
            arguments.append("--help")
        code, printed = ptsim(*arguments)
        assert code == 0 and "FAILED" not in printed, printed


def run_page(page, ptsim, request):
    """Return the names that the page's Python has defined."""
    shutil.copytree(ROOT / "examples", "examples")
    names = {"__name__": "__main__"}
    for language, block in re.findall(r"```([\w ]+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "yaml":
            write(block.split()[1], block)
        elif language == "python":
            if any(f'"{name}"' in block for name in NAMED):
                request.getfixturevalue("data")
            exec(block, names)
        elif language.startswith("sh"):
            run_commands(block, ptsim, only_check_options=language == "sh slow")
    return names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page(page, ptsim, request):
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists()
    if page != TUTORIAL:
        run_page(page, ptsim, request)


def test_the_tutorial_finds_what_it_says(ptsim, request):
    names = run_page(TUTORIAL, ptsim, request)
    assert names["validation"].passed
    scores = scores_of(names["real"])
    mine = scores.loc["poll", "weighted_pool"]
    assert mine["difference"] < 0 < mine["difference_high"]
    assert scores["brier"].idxmin() == ("market", "last-price")
    assert rf"weighted\_pool & {mine['brier']:.3f}" in names["real"].to_latex()
    assert Path("scores.png").read_bytes().startswith(b"\x89PNG")


def test_every_aggregator_is_documented():
    text = (ROOT / "docs/aggregators.md").read_text("utf-8")
    assert [name for name in BUILT_IN if f"`{name}`" not in text] == []
