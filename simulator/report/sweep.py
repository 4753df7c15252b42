"""A sweep's report: curves, heat maps and who wins where."""

from dataclasses import replace

import pandas as pd

from simulator import plots
from simulator.diagnostics.sweeps import (
    StoredSweep,
    best_methods,
    describe_winners,
    mean_regrets,
    method_means,
    method_rows,
    naming_key,
    varied_keys,
    winners,
    with_defaults_named,
)
from simulator.plots.drawing import REGRET, height_for
from simulator.plots.sweep import MOST_CELLS_LISTED, MOST_CURVES, MOST_MAPS
from simulator.report.figures import house_style, panels, share_legend
from simulator.report.section import Section


def _distinct_keys(results: pd.DataFrame, keys: list[str]) -> list[str]:
    """Keys that always move together, such as several arms' sizes, need one panel."""
    by_pattern: dict[tuple[int, ...], str] = {}
    for key in keys:
        pattern, _ = pd.factorize(results[key])
        by_pattern.setdefault(tuple(pattern), key)
    return list(by_pattern.values())


def _curves(sweep: StoredSweep, keys: list[str], is_grid: bool) -> Section:
    are_cases = not is_grid and sweep.sensitivity.empty
    if "name" in keys:
        keys = ["name"]
    elif are_cases:
        keys = _distinct_keys(sweep.results, keys)
    figure, axes = panels(len(keys), 3.4, columns=2, sharey=True)
    for key, ax in zip(keys, axes, strict=True):
        plots.plot_curves(sweep, ax, key=key, binned=not are_cases)
    share_legend(figure)
    text = (
        "Regret against each key, averaged over the others, with 95% intervals over replicates. "
        f"At most the best {MOST_CURVES} methods are drawn."
    )
    return Section("Curves", text, figures={"curves": figure})


def _heat_maps(sweep: StoredSweep, plane: list[str]) -> Section:
    methods = best_methods(mean_regrets(method_rows(sweep.results), plane))[:MOST_MAPS]
    figure, axes = panels(len(methods), columns=2)
    for method, ax in zip(methods, axes, strict=True):
        plots.plot_heat_map(sweep, ax, method=method, keys=plane, colorbar=False)
    colorbar = figure.colorbar(axes[0].collections[0], ax=axes, label=REGRET)
    if colorbar.solids:
        colorbar.solids.set_rasterized(False)
    text = f"Mean regret of the best {len(methods)} methods, averaged over any other keys."
    return Section("Heat maps", text, figures={"heat_maps": figure})


def _winners(sweep: StoredSweep, keys: list[str], table: pd.DataFrame) -> Section:
    text = "The method of lowest regret, and its lead over the next best with a 95% interval."
    if len(keys) == 2:
        text += " A question mark means that the data cannot tell the two apart."
        height = 3.8
    else:
        height = height_for(min(len(table), MOST_CELLS_LISTED))
    figure, (ax,) = panels(1, height)
    plots.plot_winners(sweep, ax, keys=keys)
    return Section("Which method wins where", text, {"winners": table}, {"winners": figure})


def _indices(sweep: StoredSweep) -> Section:
    text = (
        "The share of the variance in regret that each key explains alone (first_order) "
        "and with its interactions (total)."
    )
    return Section("Sensitivity indices", text, {"sensitivity": sweep.sensitivity})


def _cells(sweep: StoredSweep) -> Section:
    table = method_means(method_rows(sweep.results), ["cell", *sweep.keys]).drop(columns="arm")
    return Section("Every cell", "Means with 95% intervals over replicates, on the 0 to 2 scale.", {"cells": table})


def sweep_sections(sweep: StoredSweep, is_grid: bool) -> tuple[list[str], list[Section]]:
    """The finding in sentences, and the sections."""
    if method_rows(sweep.results).empty:
        return ["No aggregator could be scored."], []
    sweep = replace(sweep, results=with_defaults_named(sweep.results, sweep.keys))
    varied = varied_keys(sweep.results, sweep.keys)
    best = winners(sweep.results, sweep.keys)

    with house_style():
        sections = [_curves(sweep, varied, is_grid)]
        if is_grid and len(varied) > 1:
            sections += [_heat_maps(sweep, varied[:2]), _winners(sweep, varied[:2], best)]
        elif sweep.keys:
            sections.append(_winners(sweep, [naming_key(varied)], best))
    if len(sweep.sensitivity):
        sections.append(_indices(sweep))
    sections.append(_cells(sweep))
    return describe_winners(best), sections
