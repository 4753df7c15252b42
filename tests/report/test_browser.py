"""The page as a reader meets it, in a real browser."""

import base64
import io
import json
import re
import unicodedata
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pypdf import PdfReader
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

import simulator
from simulator import Tournament
from simulator.report.drawing import panels
from simulator.report.section import Section
from simulator.report.writing import Front, write_page
from tests.browser import offline_browser
from tests.helpers import simulated

SCRIPT = "</script><script>alert(1)</script><img src=x onerror=alert(2)>"
DOLLARS = "$5 or $6"
FORMULA = "=1+1"
PEOPLE = 20_000
QUESTIONS = 400


@pytest.fixture(scope="module")
def chrome():
    with offline_browser() as chrome:
        yield chrome


@pytest.fixture
def show(chrome):
    """Open a folder's page. Afterwards the console must be empty."""

    def open_page(folder, width=1100, scheme="light", media=""):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        chrome.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        chrome.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": features})
        chrome.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(Path.cwd())})
        chrome.get_log("performance")
        chrome.get((folder / "report.html").as_uri())
        return chrome

    yield open_page
    assert chrome.get_log("browser") == []


@pytest.fixture(scope="module")
def report(chrome, tmp_path_factory):
    """A comparison of three arms, with awkward text wherever a user can put some."""
    tournament = simulated()[0]
    forecasts = tournament.forecasts.assign(arm=tournament.forecasts["arm"].cat.rename_categories({"poll": DOLLARS}))
    questions = tournament.questions.assign(text=f"{FORMULA} {SCRIPT} {DOLLARS}")
    folder = tmp_path_factory.mktemp("report") / "out"
    simulator.compare(Tournament(questions, forecasts, tournament.prices), "mean,gjp", out=folder)
    return folder


@pytest.fixture(scope="module")
def crowd(chrome, tmp_path_factory):
    """One long table. The last person has the only missing skill, and the one before the lowest."""
    names = [f"person {number}" for number in range(1, PEOPLE)]
    skill = np.append(np.linspace(12, -11, PEOPLE - 1), np.nan)
    table = pd.DataFrame({"forecaster": [*names, SCRIPT], "skill": skill})
    folder = tmp_path_factory.mktemp("crowd")
    write_page(folder, Front("Crowd", [], []), [Section("People", "", {"people": table})])
    return folder


@pytest.fixture(scope="module")
def folded(chrome, tmp_path_factory):
    """A figure and a wide table with a baseline, and then a long table in a folded section."""
    scores = pd.DataFrame({"arm": ["poll", "poll", "market"], "method": ["Müller's", "Mean", "Price"]})
    scores = scores.assign(**{f"score_number_{number}": [3.5, 2.5, 1.5] for number in range(8)})
    ids = [str(number) for number in range(1, QUESTIONS + 1)]
    questions = pd.DataFrame({"question": ids, "text": [f"Over 5 in town{each}?" for each in ids], "days": 5})
    # One long id makes prose of its column.
    questions.loc[QUESTIONS - 1, "question"] = "a long id " * 6
    figure, _ = panels(1)
    sections = [
        Section("Scores", "", {"scores": scores}, {"scores": figure}, baselines={"scores": scores["method"] == "Mean"}),
        Section("Questions", "A folded caption.", {"questions": questions}, folded=True),
    ]
    front = Front("Folded", ["The short answer.", "A later finding."], ["A caveat."] * 40, reading_log=["A note."])
    folder = tmp_path_factory.mktemp("folded")
    write_page(folder, front, sections)
    return folder


def unfold(page):
    page.execute_script("document.querySelectorAll('details').forEach(part => part.open = true)")
    return page


def found(page, table, query):
    """The text of the rows that a search leaves."""
    box = page.find_element(By.CSS_SELECTOR, f"#{table} input")
    box.send_keys(Keys.CONTROL, "a")
    box.send_keys(query)
    return [row.text for row in page.find_elements(By.CSS_SELECTOR, f"#{table} tbody tr")]


def column(page, number):
    rows = "[...document.querySelector('tbody').rows]"
    return page.execute_script(f"return {rows}.map(row => row.cells[{number}].textContent)")


def downloaded(page, button, name):
    button.click()
    WebDriverWait(page, 20, poll_frequency=0.05).until(lambda _: Path(name).exists() and Path(name).stat().st_size)
    return Path(name).read_bytes()


def test_the_page_stands_alone_and_shows_text_as_typed(show, report):
    page = unfold(show(report))
    address = page.current_url
    events = [json.loads(entry["message"])["message"] for entry in page.get_log("performance")]
    requests = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    urls = {request["request"]["url"] for request in requests if request["documentURL"] == address}
    assert {url for url in urls if not url.startswith("data:")} == {address}
    widths = page.execute_script("return [...document.images].map(image => image.naturalWidth)")
    assert len(widths) == len(list(report.glob("figures/*.svg"))) >= 8
    assert min(widths) > 0
    assert page.execute_script("return document.querySelectorAll('script:not([type])').length") == 1
    assert f"{SCRIPT} {DOLLARS}" in page.find_element(By.ID, "questions").text
    assert f"{SCRIPT[:40]}" in "".join(ElementTree.parse(report / "figures/story.svg").getroot().itertext())


def test_the_policy_lets_no_other_script_run(show, crowd, tmp_path):
    text = (crowd / "report.html").read_text("utf-8")
    (tmp_path / "report.html").write_text(
        text.replace("</h1>", "</h1><script>document.title = 'ran'</script>"), "utf-8"
    )
    page = show(tmp_path)
    assert page.title == "Crowd"
    assert "Content Security Policy" in page.get_log("browser")[0]["message"]


def test_a_column_sorts_all_its_rows_by_number_with_blanks_last(show, crowd):
    page = show(crowd)
    names, skill = page.find_elements(By.CSS_SELECTOR, "th")
    skill.click()
    assert column(page, 0)[0] == f"person {PEOPLE - 1}"
    assert column(page, 1)[:2] == ["-11.000", "-10.999"]
    skill.click()
    assert column(page, 1)[:2] == ["+12.000", "+11.999"]
    names.click()
    assert column(page, 0)[:4] == [SCRIPT, "person 1", "person 2", "person 3"]
    assert not page.find_elements(By.TAG_NAME, "img")


def test_a_search_covers_the_rows_that_are_not_shown(show, crowd):
    page = show(crowd)
    assert len(column(page, 0)) == 25
    page.find_element(By.CLASS_NAME, "more").click()
    assert len(column(page, 0)) == 525
    page.find_element(By.TAG_NAME, "input").send_keys("PERSON -10.99")
    skills = np.linspace(12, -11, PEOPLE - 1)
    expected = [f"person {number}" for number, skill in enumerate(skills, 1) if f"{skill:.3f}".startswith("-10.99")]
    assert column(page, 0) == expected
    assert page.find_element(By.TAG_NAME, "output").text == f"Showing {len(expected)} of {len(expected)} matching rows."
    assert not page.find_element(By.CLASS_NAME, "more").is_displayed()


def test_downloads_equal_the_files_beside_the_page(show, report):
    page = unfold(show(report))
    table = downloaded(page, page.find_element(By.CSS_SELECTOR, "#questions .download"), "questions.csv")
    assert table == (report / "tables/questions.csv").read_bytes()
    assert pd.read_csv(io.BytesIO(table))["text"][0].startswith(f"'{FORMULA}")
    figure = downloaded(page, page.find_element(By.CSS_SELECTOR, "[data-file='story.svg']"), "story.svg")
    assert figure == (report / "figures/story.svg").read_bytes()

    one_arm = downloaded(page, page.find_element(By.CSS_SELECTOR, "#leaderboard-2 .download"), "leaderboard-2.csv")
    everyone = pd.read_csv(report / "tables/leaderboard.csv")
    assert pd.read_csv(io.BytesIO(one_arm)).equals(everyone[everyone["arm"] == "team"].reset_index(drop=True))


@pytest.mark.parametrize("width", [1100, 390])
def test_the_first_screen_has_the_answer_and_its_figure(show, folded, width):
    page = show(folded, width)
    answer, figure = (page.find_element(By.CSS_SELECTOR, part).rect for part in (".answer", "img"))
    assert answer["y"] < figure["y"] < figure["y"] + figure["height"] < 800
    text = page.find_element(By.TAG_NAME, "body").text
    assert "The short answer." in text and "A caveat." in text and "Questions" in text
    assert "A later finding." not in text and "A folded caption." not in text


def test_a_search_finds_an_id_alone_and_ignores_accents(show, folded):
    page = unfold(show(folded))
    assert found(page, "questions", "5") == found(page, "questions", "Question 5") == ["5 Over 5 in town5? 5"]
    assert found(page, "questions", "town 15") == ["15 Over 5 in town15? 5"]
    assert found(page, "questions", "(") == []
    assert [row.split()[1] for row in found(page, "scores", "muller")] == ["Müller's"]
    assert ["Mean" in row for row in found(page, "scores", "baseline")] == [True]


def test_a_simulated_question_is_found_by_its_number_and_a_method_by_its_name(show, report):
    page = unfold(show(report))
    for query in ("1", "question 1", "s1q0001"):
        assert {row.split()[0] for row in found(page, "questions", query)} == {"s1q0001"}
    rows = found(page, "ranking-1", "gjp")
    assert rows and all("Good Judgment algorithm [gjp]" in row for row in rows)


def test_after_going_back_the_search_box_agrees_with_the_rows(show, folded, crowd):
    page = show(folded)
    found(page, "scores", "price")
    # Without this the browser may keep the whole page alive, and restore nothing.
    page.execute_script("addEventListener('unload', () => {})")
    page.get((crowd / "report.html").as_uri())
    page.back()
    query = page.find_element(By.TAG_NAME, "input").get_attribute("value")
    assert len(column(page, 0)) == (1 if query else 3)


def test_the_baseline_keeps_its_mark_when_sorted_from_the_keyboard(show, folded):
    page = show(folded)
    assert "Mean" in page.find_element(By.CLASS_NAME, "baseline").text
    page.find_elements(By.CSS_SELECTOR, "th [role=button]")[1].send_keys(Keys.ENTER)
    assert column(page, 1) == ["Mean", "Müller's", "Price"]
    assert [row.text.split()[1] for row in page.find_elements(By.CLASS_NAME, "baseline")] == ["Mean"]


@pytest.mark.parametrize(
    "names",
    [
        {"arm": "poll", "method": "Mean"},
        {"arm": "a_poll_" * 9, "method": "Good Judgment algorithm [gjp]"},
        {"rank": 1000, "forecaster": "a_person_" * 9},
    ],
)
def test_row_names_stay_in_view_on_a_phone(show, tmp_path, names):
    scores = pd.DataFrame([names | {f"score_number_{number}": 2.5 for number in range(8)}])
    write_page(tmp_path, Front("Wide", [], []), [Section("Scores", "", {"scores": scores})])
    page = show(tmp_path, width=375)
    WebDriverWait(page, 20, poll_frequency=0.05).until(lambda _: page.find_elements(By.CLASS_NAME, "pins-first"))
    cells = page.find_elements(By.CSS_SELECTOR, "#scores tbody tr:first-child td")[:3]
    before = [cell.rect["x"] for cell in cells]
    page.execute_script("document.querySelector('#scores .scrolls').scrollLeft = 150")
    assert [x - cell.rect["x"] for x, cell in zip(before, cells, strict=True)] == pytest.approx([0, 0, 150], abs=1)


def test_paper_has_every_row_under_its_headings_whatever_is_folded_or_searched(show, folded):
    page = show(folded)
    assert len(found(page, "scores", "price")) == 1
    paper = PdfReader(io.BytesIO(base64.b64decode(page.print_page())))
    sheets = [" ".join(unicodedata.normalize("NFKC", sheet.extract_text()).split()) for sheet in paper.pages]
    text = " ".join(sheets)

    assert re.findall(r"town(\d+)", text) == [str(number) for number in range(1, QUESTIONS + 1)]
    with_rows = [sheet for sheet in sheets if "town" in sheet]
    assert len(with_rows) > 2 and all("Question Text Days" in sheet for sheet in with_rows)
    for words in ("A later finding.", "A folded caption.", "A note.", "Müller's", "poll (baseline) Mean"):
        assert words in text
    assert column(page, 1) == ["Price"]
    assert "A folded caption." not in page.find_element(By.TAG_NAME, "body").text


def test_no_table_is_wider_than_the_paper(show, report):
    page = show(report, width=700, scheme="dark", media="print")
    assert page.execute_script("return document.documentElement.scrollWidth") <= 700
    assert page.execute_script("return getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


def test_figures_can_be_read_on_a_phone(show, report):
    page = unfold(show(report, width=390))
    assert page.execute_script("return document.documentElement.scrollWidth") <= 390
    for source, pixels in page.execute_script("return [...document.images].map(each => [each.currentSrc, each.width])"):
        svg = base64.b64decode(source.partition(",")[2]).decode()
        points = float(ElementTree.fromstring(svg).get("viewBox").split()[2])
        smallest = min(map(float, re.findall(r"font(?:-size)?: (?:\d00 )?([\d.]+)px", svg)))
        assert smallest * pixels / points > 8


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_the_page_and_its_figures_follow_the_colour_scheme(show, report, scheme, is_dark):
    page = show(report, scheme=scheme)
    for picture in (page.get_screenshot_as_png(), page.find_element(By.TAG_NAME, "img").screenshot_as_png):
        lightness = np.asarray(Image.open(io.BytesIO(picture)).convert("L"), float)
        assert (np.median(lightness) < 128) == is_dark
        assert np.ptp(lightness) > 150
