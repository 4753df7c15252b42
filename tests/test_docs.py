"""The docs' commands run, in order, page by page, and print what the pages show."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

import simulator
from simulator.aggregators.registry import BUILT_IN
from simulator.readers.named import NAMED
from simulator.report.section import TERMS
from tests.helpers import ROOT, scores_of, write

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
OWN_METHOD = ROOT / "docs/own-method.md"
FENCED = re.compile(r"```([\w .]+)\n(.*?)```", re.DOTALL)
# The blocks that a test runs, or whose options it checks.
COMMANDS = ("python", "sh", "sh slow")
NUMBER = re.compile(r"\d+(?:\.\d+)?")


def text_of(name):
    return (ROOT / name).read_text("utf-8")


def run_commands(block, ptsim, only_check_options):
    """Return all that they printed."""
    outputs = []
    for line in block.splitlines():
        if not line.startswith("ptsim"):
            continue
        arguments = shlex.split(line, comments=True)[1:]
        if only_check_options:
            arguments.append("--help")
        code, printed = ptsim(*arguments)
        assert code == 0 and "FAILED" not in printed, printed
        outputs.append(printed)
    return "\n".join(outputs)


def is_excerpt(paragraph, printed):
    """It has the same words in the same order. Another machine may round a number's last decimal the other way."""
    paragraph = " ".join(paragraph.split())
    printed = " ".join(printed.split())
    shown = [float(number) for number in NUMBER.findall(paragraph)]
    pattern = f"({NUMBER.pattern})".join(re.escape(words) for words in NUMBER.split(paragraph))
    candidates = [[float(number) for number in match.groups()] for match in re.finditer(pattern, printed)]
    return pytest.approx(shown, abs=0.0015) in candidates


def run_page(page, ptsim, request):
    """Return the names that the page's Python has defined."""
    simulator.copy_examples()
    names = {"__name__": "__main__"}
    printed = ""
    for language, block in FENCED.findall(text_of(page)):
        if language == "yaml":
            write(block.split()[1], block)
        elif language.endswith(".csv"):
            write(language.split()[1], block)
        elif language == "python":
            if any(f'"{name}"' in block for name in NAMED):
                request.getfixturevalue("data")
            exec(block, names)
        elif language.startswith("sh"):
            printed = run_commands(block, ptsim, only_check_options=language == "sh slow")
        elif language == "text output":
            for paragraph in block.split("\n\n"):
                assert is_excerpt(paragraph, printed), f"The page shows:\n{paragraph}\nThe command printed:\n{printed}"
    return names


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def relative(page):
    return str(page.relative_to(ROOT))


def has_commands(page):
    blocks = FENCED.findall(text_of(page))
    return any(language in COMMANDS and re.search("ptsim |simulator", block) for language, block in blocks)


@pytest.mark.parametrize("page", [page for page in PAGES if has_commands(page) and page != OWN_METHOD], ids=relative)
def test_a_page(page, ptsim, request):
    run_page(page, ptsim, request)


def test_a_page_fails_on_an_option_or_an_output_that_is_out_of_date(ptsim, request, tmp_path):
    with pytest.raises(AssertionError, match="No such option"):
        run_commands("ptsim sweep teams --speed 3", ptsim, only_check_options=True)
    page = write(tmp_path / "page.md", "```sh\nptsim --version\n```\n\n```text output\nptsim 0.0.0\n```\n")
    with pytest.raises(AssertionError, match="The page shows"):
        run_page(page, ptsim, request)


def test_no_block_goes_unrun_for_want_of_a_known_mark():
    marks = {language for page in PAGES for language, _ in FENCED.findall(text_of(page))}
    assert {mark for mark in marks if not mark.endswith(".csv")} <= {*COMMANDS, "yaml", "text", "text output", "json"}


def test_the_scripts_that_a_page_names_exist_and_have_filled_its_blocks():
    for page in PAGES:
        text = text_of(page)
        assert [name for name in re.findall(r"python (analysis/\w+\.py)", text) if not (ROOT / name).exists()] == []
        for name, content in re.findall(r"<!-- ([\w-]+) -->(.*?)<!-- /\1 -->", text, re.DOTALL):
            assert content.strip(), f"{relative(page)}: {name}"


@pytest.mark.parametrize("page", PAGES, ids=relative)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", FENCED.sub("", text_of(page))):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_lists_every_page():
    table = text_of("README.md").split("\n## Manual\n")[1]
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in table] == []


def test_a_method_of_ones_own_finds_what_its_page_says(ptsim, request):
    names = run_page(OWN_METHOD, ptsim, request)
    assert names["validation"].passed
    scores = scores_of(names["real"])
    mine = scores.loc["poll", "weighted_pool"]
    assert mine["difference"] < 0 and mine["p_holm"] > 0.05
    assert scores["brier"].idxmin() == ("market", "last-price")
    assert rf"weighted\_pool & {mine['brier']:.3f}" in names["real"].to_latex()
    assert Path("scores.png").read_bytes().startswith(b"\x89PNG")


def test_every_aggregator_is_documented():
    text = text_of("docs/aggregators.md")
    assert [name for name in BUILT_IN if f"`{name}`" not in text] == []


def test_the_glossary_defines_terms_as_the_report_does():
    text = text_of("docs/glossary.md")
    listed = [term for term in TERMS if f"| {term} | " in text]
    assert {"Arm", "Brier score", "Regret"} <= set(listed)
    assert [term for term in listed if f"| {term} | {TERMS[term]} |" not in text] == []


def test_the_reference_lists_each_public_name_once():
    listed = re.findall(r"^\| `(\w+)` \|", text_of("docs/api.md"), re.MULTILINE)
    assert sorted(listed) == sorted(simulator.__all__)


def test_the_citation_is_of_this_version():
    assert yaml.safe_load(text_of("CITATION.cff"))["version"] == simulator.__version__
