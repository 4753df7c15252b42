"""A sweep's page: the answer with its figure, what was varied, and then every method and setting, folded."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from simulator._utils.formatting import as_setting, in_words
from simulator.evaluation.verdict import METHODS, capitalised
from simulator.report.drawing import draw_panels, height_for, house_style, panels
from simulator.report.section import Section, TableStyle
from simulator.report.writing import Front, without_folders, write_page
from simulator.studies.sweep.cells import (
    MEASURES,
    best_methods,
    changes_alone,
    mean_regrets,
    method_means,
    method_rows,
    moving_with,
    naming_keys,
    title_of_method,
    varied_keys,
    winners,
    without_name,
)
from simulator.studies.sweep.contests import JudgedCells, standings
from simulator.studies.sweep.figures import (
    MOST_CELLS_LISTED,
    MOST_CURVES,
    MOST_LEVELS,
    MOST_MAPS,
    effects_figure,
    plot_curves,
    plot_heat_map,
    plot_winners,
    standings_figure,
    turning_figure,
)
from simulator.studies.sweep.findings import (
    MOST_NAMED,
    effects_table,
    on_unmeasured_keys,
    paragraph,
)
from simulator.studies.sweep.keys import key_titles
from simulator.studies.sweep.result import SweepResult
from simulator.studies.sweep.robustness import Robustness

MOST_DRAWN = 12
MOST_FAILURES_SHOWN = 50
ABOUT_BARS = "A bar is the 95% interval of the gap to the {}. Where it crosses the line, that gap could be luck."

STYLE = TableStyle(
    titles={
        "settings": "Settings, best first",
        "effects": "Each key's effect, the largest first",
        "keys": "The keys",
        "winners": "Each setting's best method",
        "cells": "Every setting and method",
    },
    headings={
        "difference": "Difference from the best",
        "next": "Next best",
        "cell": "Setting number",
        "tied": "Tied with the best",
        "title": "Key",
        "key": "As it is typed",
        "first_order": "Alone",
        "first_order_margin": "Alone, 95% margin",
        "total_margin": "Total, 95% margin",
    },
    terms={
        "Difference from the best": "This row's score less that of the best setting, in the same replicates.",
        "Lead": "How much lower the winner's regret is than the next best's.",
        "Clear": (
            "Whether the winner leads every other method by more than luck, allowing for the number of comparisons."
        ),
    },
    signed=("change",),
    never_folded=("settings",),
)
_OF_WORLDS = TableStyle(
    titles={"designs": "Designs, best first", "assumptions": "What decides between the two leaders"},
    headings={
        "best_in_worlds": "Share of worlds",
        "best_in_tournaments": "Share of tournaments",
        "title": "Assumption",
        "first_third": "Low: up to",
        "lead_below": "Lead when low",
        "last_third": "High: from",
        "lead_above": "Lead when high",
    },
    terms={
        "Share of worlds": "How often it has the lowest expected regret of these designs.",
        "Share of tournaments": "How often it did best in a single tournament, where luck counts too.",
        "Expected loss": "Its regret less that of the best design for each world, on average.",
        "Lead when low": "The first leader's lead over the second, in the third of the worlds where this is lowest.",
    },
    decimals={"expected_loss": 4},
    signed=("lead_below", "lead_above"),
    only_in_files=("key",),
    never_folded=("designs",),
)


def style_for(keys: list[str], style: TableStyle = STYLE) -> TableStyle:
    """Give a style these keys' names in words."""
    titles = key_titles(keys)
    headings = {key: title if "." in title else capitalised(title) for key, title in titles.items()}
    return replace(style, headings={**headings, "name": "Case", **style.headings})


def _with_titles(table: pd.DataFrame) -> pd.DataFrame:
    """Put each `key`'s name in words beside it."""
    table = table.copy()
    table.insert(list(table).index("key"), "title", table["key"].map(key_titles(table["key"].unique())))
    return table


def _on_meanings(sweep: SweepResult, keys: list[str]) -> str:
    """Say what a figure's keys mean, if they are few."""
    titles = defaultdict(list)
    for key, title in key_titles(filter(sweep.meanings.get, keys)).items():
        titles[sweep.meanings[key]].append(title)
    sentences = [f"{capitalised(in_words(names, MOST_NAMED))}: {meaning}" for meaning, names in titles.items()]
    return paragraph(*sentences) if len(sentences) <= MOST_NAMED else ""


def _values_tried(values: pd.Series) -> str:
    levels = values.dropna().drop_duplicates()
    if len(levels) > MOST_LEVELS and pd.api.types.is_any_real_numeric_dtype(levels):
        return f"{as_setting(levels.min())} to {as_setting(levels.max())}"
    return in_words(map(as_setting, levels), MOST_LEVELS)


def keys_section(sweep: SweepResult, swept: pd.DataFrame) -> list[Section]:
    """What each column of `swept` means and which values it took, and the same for each assumption of the worlds."""
    columns = {**swept, **sweep.worlds.drop(columns="replicate", errors="ignore")}
    rows = [(sweep.meanings.get(key), _values_tried(values), key) for key, values in columns.items()]
    table = pd.DataFrame(rows, columns=["meaning", "values", "key"])
    table.insert(0, "title", table["key"].map(key_titles(table["key"])))
    text = "The keys of the scenario that differ between settings or between worlds."
    is_long = len(table) > MOST_DRAWN
    return [Section("What was varied", text, {"keys": table}, style=STYLE, folded=is_long)] if rows else []


def worlds_sections(sweep: SweepResult, robustness: Robustness, first: str | None = None) -> list[Section]:
    """How one design, by default the best on average, holds up across the worlds."""
    first, second = robustness.leaders(first)
    assumptions = _with_titles(robustness.assumptions(first, second))
    text = (
        f"A world is one set of assumptions. Every design met the same {len(robustness.regrets):,} worlds, one a "
        f"replicate. {robustness.on_the_leaders(first)}"
    )
    figures = {}
    case = robustness.turning_case(first)
    if case is not None:
        figures["turning"] = turning_figure(robustness, first, case["rival"], case["key"])
        text += f"\nEach dot is one world. Below the line, {case['rival']} did better than {first}. "
        text += _on_meanings(sweep, [case["key"]])
    on_each = f"How each assumption moves the lead of {first} over {second}."
    return [
        Section("What would change the choice", text, {"designs": robustness.designs}, figures, style=_OF_WORLDS),
        Section("Every assumption", on_each, {"assumptions": assumptions}, style=_OF_WORLDS, folded=True),
    ]


def _rivals(title: str, regrets: pd.DataFrame, measure: str) -> Section:
    figure = standings_figure([standings(regrets).head(MOST_DRAWN)], measure)
    return Section(title, ABOUT_BARS.format("best"), figures={"rivals": figure})


def _settings(sweep: SweepResult, cells: JudgedCells) -> Section:
    """The ranking of these cells. Only if they are the sweep's choices is there a best, and a table."""
    contests = cells.contests[:MOST_NAMED]
    is_a_choice = sweep.judged.has_a_best
    if all(each.is_one_curve for each in contests):
        figure = effects_figure(cells)
    else:
        rows_each = MOST_DRAWN // len(contests)
        figure = standings_figure([each.standings.head(rows_each) for each in contests], cells.measure)
    text = paragraph(_on_meanings(sweep, cells.keys), ABOUT_BARS.format("best" if is_a_choice else "lowest"))
    if not is_a_choice:
        return Section("The settings", text, figures={"best": figure})

    table = cells.ranked()
    style = replace(style_for(sweep.keys), only_in_files=("cell",))
    section = Section("The best settings", text, {"settings": table}, {"best": figure}, style=style)
    if contests[0].arm:
        section.parts["settings"] = ("Settings of " + table["arm"] + ", best first").rename("arm")
    return section


def _effects(sweep: SweepResult, cells: JudgedCells) -> Section:
    if cells.sample:
        how = "Each point is a part of the key's range, with the other keys allowed for by regression."
    else:
        how = "Only settings that differ in that key alone are compared."
    on_the_figure = paragraph(how, ABOUT_BARS.format("lowest point"))
    on_the_keys = paragraph(_on_meanings(sweep, cells.keys), on_unmeasured_keys(cells))
    table = effects_table(cells).rename(columns={"key": "title", "trend": MEASURES[cells.measure]})
    figures = {"effects": effects_figure(cells)}
    return Section(
        "What each key does", paragraph(on_the_keys, on_the_figure), {"effects": table}, figures, style=STYLE
    )


def _indices(sweep: SweepResult) -> Section:
    text = (
        "The share of the variance in regret that each key explains: alone and, where the design allows, "
        "in total with its interactions."
    )
    table = _with_titles(sweep.sensitivity.dropna(axis=1, how="all"))
    return Section("Sensitivity indices", text, {"sensitivity": table}, style=replace(STYLE, only_in_files=("key",)))


def _on_the_settings(sweep: SweepResult) -> list[Section]:
    cells = sweep.judged
    if cells.count == 1 or not cells.contests:
        return []
    ranking = cells.choices if cells.choices and cells.has_a_best else cells
    if cells.is_about_effects:
        return [_effects(sweep, cells), *([_settings(sweep, ranking)] if cells.has_a_best else [])]
    # The settings' figure already shows the effect of a lone key.
    has_more_to_show = cells.effects and not all(contest.is_one_curve for contest in cells.contests)
    return [_settings(sweep, ranking), *([_effects(sweep, cells)] if has_more_to_show else [])]


def _main_sections(sweep: SweepResult) -> list[Section]:
    """Those that most readers need. The first has the figure that shows the answer."""
    cells = sweep.judged
    if cells.choices and sweep.robustness:
        designs = _rivals("The best designs", sweep.robustness.regrets, cells.choices.measure)
        by_arm = [replace(section, folded=True) for section in _on_the_settings(sweep)]
        sections = [designs, *worlds_sections(sweep, sweep.robustness), *by_arm]
    elif cells.count == 1:
        sections = [_rivals("The best methods", cells.regrets_by_method(), "regret")]
    else:
        sections = _on_the_settings(sweep)
    if sections:
        sections[0].text += f"\n{sweep.answer().legend}"
    return sections + ([_indices(sweep)] if len(sweep.sensitivity) else [])


def _keys_to_draw(sweep: SweepResult, varied: list[str]) -> list[str]:
    """One key a panel. Keys that move together share one, as do all that never change alone."""
    if sweep.sample or "name" in varied:
        return naming_keys(varied)
    panel_keys: dict[frozenset[str], str] = {}
    for key in varied:
        together = moving_with(key, sweep.results, varied)
        panel = frozenset(together if changes_alone(sweep.results, together, varied) else varied)
        panel_keys.setdefault(panel, key)
    return list(panel_keys.values())


def _curves(sweep: SweepResult, varied: list[str]) -> Section:
    keys = _keys_to_draw(sweep, varied)
    figure = draw_panels(partial(plot_curves, binned=sweep.is_grid), sweep, 3.0, sharey=True, key=keys)
    if sweep.sample:
        text = "Regret in parts of each key's range, with any other keys allowed for by regression."
    elif len(keys) > 1:
        text = "Regret against each key, averaged over the same settings of the others at every value."
    else:
        text = "Regret in each setting."
    text += " Lower is better."
    if sweep.results["replicate"].nunique() > 1:
        text += " Bars are 95% intervals over replicates. Being unpaired, they may hide a clear difference."
    methods = method_rows(sweep.results)["method"].nunique()
    if methods > 1:
        text += " Curves are set slightly apart sideways."
    if methods > MOST_CURVES:
        text += f" The best {MOST_CURVES} methods are drawn."
    return Section("Every method", text, figures={"curves": figure})


def _heat_maps(sweep: SweepResult, plane: list[str]) -> Section:
    methods = best_methods(mean_regrets(method_rows(sweep.results), plane))[:MOST_MAPS]
    figure, axes = panels(len(methods), columns=2)
    for method, ax in zip(methods, axes, strict=True):
        plot_heat_map(sweep, ax, method=method, keys=plane, colorbar=ax is axes[-1])
    text = "Mean regret, averaged over any other keys. Lower is better, and all panels have one scale of colours."
    if len(methods) == MOST_MAPS:
        text += f" The best {MOST_MAPS} methods are drawn."
    return Section("Heat maps", text, figures={"heat_maps": figure})


def _winners(sweep: SweepResult, plane: list[str] | None, table: pd.DataFrame) -> Section:
    text = "The method of lowest regret, and its lead over the next best."
    if table["lead_low"].notna().any():
        text += " The lead has a 95% interval, which allows for the number of methods and settings."
    if plane:
        text += " A question mark means that the data cannot tell it from every other."
        height = 3.8
    else:
        height = height_for(min(len(table), MOST_CELLS_LISTED))
        if len(table) > MOST_CELLS_LISTED:
            text += f" The first {MOST_CELLS_LISTED} settings are drawn."
    figure, (ax,) = panels(1, height)
    plot_winners(sweep, ax, keys=plane or varied_keys(sweep.results, sweep.keys)[0])
    return Section(
        "Which method wins where", text, {"winners": table}, {"winners": figure}, style=style_for(sweep.keys)
    )


def _cells(sweep: SweepResult) -> Section:
    table = method_means(method_rows(sweep.results), ["cell", *sweep.keys]).drop(columns="arm")
    text = "Means over replicates, on the 0 to 2 scale."
    return Section("Every setting", text, {"cells": table}, style=style_for(sweep.keys))


def _further_sections(sweep: SweepResult) -> list[Section]:
    """Those about every method, and not only the judges."""
    varied = varied_keys(sweep.results, sweep.keys)
    best = winners(sweep.results, sweep.keys)
    sections = [_curves(sweep, varied)]
    is_plane = sweep.is_grid and len(varied) > 1 and changes_alone(method_rows(sweep.results), varied[:2], varied)
    if is_plane:
        sections.append(_heat_maps(sweep, varied[:2]))
    if sweep.keys and best["next"].notna().any():
        sections.append(_winners(sweep, varied[:2] if is_plane else None, best))
    return [replace(section, folded=True) for section in [*sections, _cells(sweep)]]


def _keeping_no_folders(values: pd.Series) -> pd.Series:
    """Cut the folders from a key's values, which may name users' files. Those that then look alike are numbered."""
    if not pd.api.types.is_string_dtype(values):
        return values
    shortened = values.map(without_folders, na_action="ignore")
    if shortened.nunique() == values.nunique():
        return shortened
    numbers, _ = pd.factorize(values)
    return shortened + [f" ({number + 1})" for number in numbers]


def front_of(sweep: SweepResult) -> Front:
    """What a sweep's page says around its sections."""
    caveats = sweep.caveats()[: 1 + len(sweep.notes) + MOST_FAILURES_SHOWN]
    return Front(sweep.title, sweep.findings(), caveats, sweep.description, simulated=True)


def write_report(sweep: SweepResult, folder: Path) -> Path:
    """Write a sweep's page, with its figures and tables."""
    results = sweep.judged.results
    results = results.assign(**{key: _keeping_no_folders(results[key]) for key in sweep.keys})
    sweep = replace(sweep, results=results)
    methods = method_rows(results)["method"].unique()
    sections = []
    if len(methods):
        with house_style():
            on_keys = keys_section(sweep, results[without_name(sweep.keys)])
            sections = [*_main_sections(sweep), *on_keys, *_further_sections(sweep)]
    titles = METHODS | {method: title_of_method(method) for method in methods}
    return write_page(folder, front_of(sweep), sections, titles)
