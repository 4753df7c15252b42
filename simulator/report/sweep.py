"""A sweep's report: the best settings, curves, heat maps and who wins where."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from simulator import plots
from simulator.diagnostics.best_settings import best_settings, describe_sweep, each_arm_is_in_every_cell
from simulator.diagnostics.key_effects import changes_alone, moving_with
from simulator.diagnostics.sweeps import (
    StoredSweep,
    best_methods,
    mean_regrets,
    method_means,
    method_rows,
    naming_keys,
    title_of_method,
    varied_keys,
    winners,
    with_defaults_named,
)
from simulator.evaluation.titles import METHODS
from simulator.plots.drawing import height_for
from simulator.plots.sweep import MOST_CELLS_LISTED, MOST_CURVES, MOST_MAPS
from simulator.report.figures import house_style, panels, share_legend
from simulator.report.paths import without_folders
from simulator.report.section import Section
from simulator.report.writing import Front, write_page


def _keeping_no_folders(values: pd.Series) -> pd.Series:
    """A key may name users' files. Those that then look alike are numbered."""
    if not pd.api.types.is_string_dtype(values):
        return values
    shortened = values.map(without_folders, na_action="ignore")
    if shortened.nunique() == values.nunique():
        return shortened
    numbers, _ = pd.factorize(values)
    return shortened + [f" ({number + 1})" for number in numbers]


def _settings(sweep: StoredSweep, table: pd.DataFrame) -> Section:
    text = (
        "A setting is one combination of the values that were swept. A replicate is one simulated tournament, and it "
        "has the same random numbers in every setting, so differences are paired by replicate. A setting is tied "
        "with the best unless its corrected p is below 0.05. That p and the intervals allow for every pair of settings."
    )
    section = Section("The best settings", text, {"settings": table})
    if each_arm_is_in_every_cell(sweep.results):
        section.parts["settings"] = "Settings of " + table["arm"] + ", best first"
    return section


def _keys_to_draw(sweep: StoredSweep, varied: list[str]) -> list[str]:
    """One key a panel. Keys that move together share one, as do all that never change alone."""
    if sweep.sample or "name" in varied:
        return naming_keys(varied)
    panel_keys: dict[frozenset[str], str] = {}
    for key in varied:
        together = moving_with(key, sweep.results, varied)
        panel = frozenset(together if changes_alone(sweep.results, together, varied) else varied)
        panel_keys.setdefault(panel, key)
    return list(panel_keys.values())


def _curves(sweep: StoredSweep, varied: list[str], is_grid: bool) -> Section:
    keys = _keys_to_draw(sweep, varied)
    figure, axes = panels(len(keys), 3.4, columns=2, sharey=True)
    for key, ax in zip(keys, axes, strict=True):
        plots.plot_curves(sweep, ax, key=key, binned=is_grid)
    share_legend(figure)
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
    return Section("Curves", text, figures={"curves": figure})


def _heat_maps(sweep: StoredSweep, plane: list[str]) -> Section:
    methods = best_methods(mean_regrets(method_rows(sweep.results), plane))[:MOST_MAPS]
    figure, axes = panels(len(methods), columns=2)
    for method, ax in zip(methods, axes, strict=True):
        plots.plot_heat_map(sweep, ax, method=method, keys=plane, colorbar=ax is axes[-1])
    text = "Mean regret, averaged over any other keys. Lower is better, and all panels have one scale of colours."
    if len(methods) == MOST_MAPS:
        text += f" The best {MOST_MAPS} methods are drawn."
    return Section("Heat maps", text, figures={"heat_maps": figure})


def _winners(sweep: StoredSweep, plane: list[str] | None, table: pd.DataFrame) -> Section:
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
    plots.plot_winners(sweep, ax, keys=plane or varied_keys(sweep.results, sweep.keys)[0])
    return Section("Which method wins where", text, {"winners": table}, {"winners": figure})


def _indices(sweep: StoredSweep) -> Section:
    text = (
        "The share of the variance in regret that each key explains: alone and, where the design allows, "
        "in total with its interactions."
    )
    return Section("Sensitivity indices", text, {"sensitivity": sweep.sensitivity})


def _cells(sweep: StoredSweep) -> Section:
    table = method_means(method_rows(sweep.results), ["cell", *sweep.keys]).drop(columns="arm")
    return Section("Every setting", "Means over replicates, on the 0 to 2 scale.", {"cells": table})


def _sections(sweep: StoredSweep, is_grid: bool) -> list[Section]:
    varied = varied_keys(sweep.results, sweep.keys)
    best = winners(sweep.results, sweep.keys)
    ranked = best_settings(sweep)
    sections = [_settings(sweep, ranked)] if len(best) > 1 and len(ranked) else []
    with house_style():
        sections.append(_curves(sweep, varied, is_grid))
        is_plane = is_grid and len(varied) > 1 and changes_alone(method_rows(sweep.results), varied[:2], varied)
        if is_plane:
            sections.append(_heat_maps(sweep, varied[:2]))
        if sweep.keys and best["next"].notna().any():
            sections.append(_winners(sweep, varied[:2] if is_plane else None, best))
    if len(sweep.sensitivity):
        sections.append(_indices(sweep))
    return [*sections, _cells(sweep)]


def write_sweep(sweep: StoredSweep, is_grid: bool, front: Front, folder: Path) -> Path:
    """`front` lacks the finding, which is worked out here."""
    results = with_defaults_named(sweep.results, sweep.keys)
    results = results.assign(**{key: _keeping_no_folders(results[key]) for key in sweep.keys})
    sweep = replace(sweep, results=results)
    front = replace(front, finding=describe_sweep(sweep))
    methods = method_rows(results)["method"].unique()
    sections = _sections(sweep, is_grid) if len(methods) else []
    return write_page(folder, front, sections, METHODS | {method: title_of_method(method) for method in methods})
