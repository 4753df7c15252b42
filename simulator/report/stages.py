"""Sections on the stages of crowd wisdom: simple means, weighted means, opinion dynamics and networks."""

import pandas as pd

from simulator import plots
from simulator.diagnostics.fits import dynamics_key, first_trajectories, parameter_summary, varying_parameters
from simulator.diagnostics.stages import stage_differences, stage_scores, staged_arms
from simulator.evaluation.differences import ENOUGH_REPLICATES
from simulator.evaluation.result import Result
from simulator.evaluation.titles import the_arm, the_method
from simulator.plots.drawing import height_for
from simulator.report.figures import panels, share_legend
from simulator.report.section import Section

MOST_SCATTERS = 12


def _stages_text(result: Result, arm: str) -> str:
    units = "replicates" if result.replicates >= ENOUGH_REPLICATES else "questions"
    return (
        f"Ever richer ways to combine the forecasts of {the_arm(result, arm)}, from simple means upward. "
        "A stage's score is the mean of its methods', so none is picked in hindsight. "
        f"Bars and intervals are 95%, over {units}, and are not corrected for the number of comparisons. "
        "Differences between stages (0 to 1 scale) are paired. They do not refit; ptsim bootstrap does."
    )


def stages(result: Result) -> Section:
    arm = staged_arms(result)[0]
    tables = {"stage_differences": stage_differences(result, arm), "stages": stage_scores(result, arm)}
    figure, axes = panels(2, height_for(len(tables["stages"])), sharey=True)
    for measure, ax in zip(("brier_half", "accuracy"), axes, strict=True):
        plots.plot_stages(result, ax, arm=arm, measure=measure)
    share_legend(figure)
    return Section("Stages of crowd wisdom", _stages_text(result, arm), tables, {"stages": figure})


def fitted_parameters(result: Result) -> Section:
    arm = staged_arms(result)[0]
    drawn = list(varying_parameters(result, arm))[:MOST_SCATTERS]
    figure, axes = panels(len(drawn), 1.9, columns=4)
    for (aggregator, parameter), ax in zip(drawn, axes, strict=True):
        plots.plot_fitted_parameters(result, ax, arm=arm, aggregator=aggregator, parameter=parameter)
    text = (
        "Each person's parameter in the last fit, against their own Brier score. "
        "A parameter that came out the same for everyone is not drawn."
    )
    if len(drawn) < len(varying_parameters(result, arm)):
        text += f" Of the rest, the first {MOST_SCATTERS} are."
    tables = {"fitted_parameters": parameter_summary(result, arm)}
    return Section("What the methods learned about each person", text, tables, {"fitted_parameters": figure})


def trajectories(result: Result) -> Section:
    key = dynamics_key(result)
    by_question = first_trajectories(result, key)
    figure, axes = panels(len(by_question), sharey=True)
    for question, ax in zip(by_question, axes, strict=True):
        plots.plot_trajectories(result, ax, arm=key.arm, question=question)
    share_legend(figure)

    means = {question: pd.Series(paths.mean) for question, paths in by_question.items()}
    table = pd.concat(means, names=["question", "iteration"]).reset_index(name="mean_opinion")
    text = (
        "Opinion dynamics move each forecast, round by round, toward those that are near it. "
        f"This is {the_method(result, key)}, as last fitted, on the first scored questions."
    )
    return Section("Opinion trajectories", text, {"trajectories": table}, {"trajectories": figure})
