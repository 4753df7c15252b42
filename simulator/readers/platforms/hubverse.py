"""A hubverse hub: models' output, as a tree of files or one collected table, and the oracle's."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError, column_option, listing, option
from simulator.readers.dates import holds_dates
from simulator.readers.formats.archives import File, files_below
from simulator.readers.formats.files import Table, certain_tables
from simulator.readers.numbers import POINT_ESTIMATES
from simulator.readers.platforms.download import Download, PlatformReader
from simulator.readers.platforms.facts import require_events, with_facts
from simulator.readers.platforms.hub_categories import categories, with_outcomes
from simulator.readers.platforms.hub_config import HubConfig
from simulator.readers.platforms.hub_oracle import category_marks, check_categories, numeric_outcomes
from simulator.readers.platforms.hub_paths import tree_of_output, with_model, with_rounds_of_files
from simulator.readers.platforms.hub_tasks import (
    MODEL,
    ORACLE,
    OUTPUT_COLUMNS,
    ROUND_ID,
    TARGET_DATES,
    TYPE,
    TYPE_ID,
    USUAL_TASKS,
    described,
    first_date,
    has_disputed_date,
    ids_of,
    one_spelling,
    round_columns,
    targets_of,
    task_columns,
    tasks_of,
    with_target_dates,
)
from simulator.readers.platforms.published import cells_of, stacked, texts, time_texts, with_roles
from simulator.readers.quantities import is_quantity
from simulator.readers.sheet import (
    Hints,
    Sheet,
    Sheets,
    combinations,
    first_of_each,
    is_blank,
    per_value,
    relabel,
    varies_within,
)
from simulator.readers.source import RawSource
from simulator.readers.tables.shapes import ALL

# For each output type that is read, the roles of its id and of its value.
_ROLES = {"pmf": ("option", "probability"), "quantile": ("quantile", "value"), "cdf": ("threshold", "cumulative")}
# What hubs call their own ensembles. A team's "trends_ensemble" pools only its own models.
_HUB_ENSEMBLE = re.compile(r"(.*hub|flusight)[-_].*ens(emble)?.*|.*hub_?ensemble.*", re.IGNORECASE)


def _with_round(sheet: Sheet, config: HubConfig, hints: Hints) -> Sheet:
    """Without a column for it, the round is in the file's name. Failing that, other dates could be it."""
    if round_columns(sheet, config, hints):
        return sheet
    sheet = with_rounds_of_files(sheet)
    dated = [
        name for name in task_columns(sheet, hints) if name not in USUAL_TASKS and holds_dates(cells_of(sheet, name))
    ]
    if dated and ROUND_ID not in dated and not hints.declines("time"):
        raise InputError(
            f"{sheet.name}: '{dated[0]}' holds dates. If they say when each round was, pass "
            f"{column_option('time', dated[0])}. If not, pass {column_option('time', 'none')}."
        )
    return sheet


def _readable(sheet: Sheet, notes: list[str]) -> Sheet:
    """The rows of categories and of quantiles, and those of a cdf where their target has no quantiles."""
    types = sheet["type"]
    is_read = types.isin(["pmf", "quantile"]).to_numpy(copy=True)
    is_cdf = (types == "cdf").to_numpy()
    if is_cdf.any():
        targets = relabel(cells_of(sheet, "target"), str.casefold)
        has_quantiles = targets.isin(targets[types == "quantile"].unique()).to_numpy()
        is_read |= is_cdf & ~has_quantiles & per_value(cells_of(sheet, TYPE_ID), is_quantity, bool)
    if not is_read.any():
        raise InputError(f"{sheet.name} has no rows of quantiles, of a pmf or of a cdf of a number. {POINT_ESTIMATES}")
    if not is_read.all():
        notes.append(f"{(~is_read).sum():,} rows left out, of the output types {listing(types[~is_read].unique())}.")
    return sheet.keep(is_read)


def _with_type_roles(sheet: Sheet) -> Sheet:
    """The output type says what a row's id and value are."""
    ids = cells_of(sheet, TYPE_ID)
    ids = ids if "" in ids.cat.categories else ids.cat.add_categories("")
    for output_type, (id_role, value_role) in _ROLES.items():
        rows = (sheet["type"] == output_type).to_numpy()
        if not rows.any():
            continue
        sheet = with_roles(sheet.with_values(id_role, ids.where(rows, "")), **{value_role: "value"})
        if output_type == "pmf":
            check_categories(with_roles(sheet.keep(rows), option=TYPE_ID))
            names = sheet["option"][rows].drop_duplicates().astype(str)
            spelled = dict(zip(names, one_spelling(names), strict=True)) | {"": ""}
            sheet = sheet.with_values("option", relabel(sheet["option"], spelled.__getitem__))
        else:
            problem = f"a {output_type} row needs its '{TYPE_ID}'. Fill it in."
            sheet.check(rows & is_blank(sheet[id_role]), id_role, problem)
    return sheet


def _check_tasks(sheet: Sheet, tasks: pd.DataFrame, task_of_row: Array) -> None:
    """A hub may name any task column. One that someone has added would split the questions instead."""
    ids = cells_of(sheet, TYPE_ID)
    for name in tasks.columns.difference(USUAL_TASKS):
        values = pd.Series(pd.factorize(tasks[name])[0][task_of_row])
        is_of_models = not varies_within(values, sheet["forecaster"])
        is_of_rows = ids.nunique() > 1 and not varies_within(ids, sheet["forecaster"], pd.Series(task_of_row))
        if tasks[name].nunique() > 1 and (is_of_models or is_of_rows):
            raise InputError(
                f"{sheet.name}: '{name}' describes models or rows, and would split the questions. Remove it, or carry "
                f"it with {option('extra', name)}."
            )


def _note_disputed_dates(sheet: Sheet, tasks: pd.DataFrame, task_of_row: Array, notes: list[str]) -> None:
    """Name the models whose target date for a round and a horizon is not the commonest."""
    is_disputed = has_disputed_date(tasks).to_numpy()[task_of_row]
    if not is_disputed.any():
        return
    said = pd.DataFrame({"task": task_of_row, "model": sheet["forecaster"].array})[is_disputed].drop_duplicates()
    said = said.join(tasks, on="task")
    votes = said.groupby(list(tasks))["model"].transform("nunique")
    most = votes.groupby([said[name] for name in tasks if name not in TARGET_DATES]).transform("max")
    outvoted = said["model"][votes < most] if (votes < most).any() else said["model"]
    notes.append(
        f"{listing(outvoted.unique())}: the target date of a round and a horizon differs from other models'. "
        "Each date is a question of its own."
    )


def _with_questions(sheet: Sheet, config: HubConfig, download: Download) -> tuple[Sheet, pd.DataFrame]:
    """Give each row its question and time. The table has each question's tasks and output type, by id."""
    hints = download.hints
    names = task_columns(sheet.dropping("type"), hints)
    if not names:
        raise InputError(f"{sheet.name} has no column that names a question, such as target or location.")
    task_of_row = combinations([sheet["type"], *(cells_of(sheet, name) for name in names)])
    distinct = sheet.keep(first_of_each(task_of_row))
    tasks = with_target_dates(tasks_of(distinct.dropping("type"), config, hints))
    _check_tasks(sheet, tasks.drop(columns=config.rounds), task_of_row)
    _note_disputed_dates(sheet, tasks, task_of_row, download.notes)

    ids = ids_of(tasks)
    types = pd.Series(distinct["type"].to_numpy(object), dtype="str")
    is_also_numeric = (types == "pmf") & ids.isin(ids[types != "pmf"])
    ids = ids.mask(is_also_numeric, ids + " / pmf")
    sheet = sheet.with_values("question", pd.Categorical(ids).take(task_of_row))
    round_day = first_date(tasks, config.rounds)
    if round_day.notna().any():
        sheet = sheet.with_values("time", pd.Categorical(time_texts(round_day)).take(task_of_row))
    questions = tasks.assign(**{TYPE: types}).set_axis(pd.Index(ids.to_numpy()))
    return sheet, questions[~questions.index.duplicated()]


def _category_facts(sheet: Sheet, tasks: pd.DataFrame, config: HubConfig, download: Download) -> pd.DataFrame:
    rows = sheet.keep((sheet["type"] == "pmf").to_numpy())
    named = pd.DataFrame({role: rows[role].astype(str) for role in ("question", "forecaster", "option")})
    options = categories(named, targets_of(tasks), config, download.hints)
    if "ordered" not in download.hints.columns and not config.names:
        as_ordered = column_option("ordered", ALL)
        download.notes.append(f"Categories count as unordered. If they are in order, pass {as_ordered}.")
    return with_outcomes(options, category_marks(download, tasks, config))


def _numeric_facts(tasks: pd.DataFrame, is_cdf: pd.Series, config: HubConfig, download: Download) -> pd.DataFrame:
    facts = numeric_outcomes(download, tasks, is_cdf, config)
    minimum = targets_of(tasks).map(config.minima).astype(float).mask(is_cdf)
    # A count that has been revised may be negative after all.
    minimum = minimum.mask(pd.to_numeric(facts["outcome"].mask(is_cdf), errors="coerce") < minimum)
    return facts.assign(unit=targets_of(tasks), lower=facts["lower"].where(is_cdf, minimum))


def _facts(sheet: Sheet, questions: pd.DataFrame, config: HubConfig, download: Download) -> pd.DataFrame:
    tasks = questions.drop(columns=TYPE)
    is_pmf = questions[TYPE] == "pmf"
    parts = []
    if is_pmf.any():
        parts.append(_category_facts(sheet, tasks[is_pmf], config, download))
    if not is_pmf.all():
        parts.append(_numeric_facts(tasks[~is_pmf], questions[TYPE][~is_pmf] == "cdf", config, download))
    facts = described(tasks, config).join(pd.concat(parts).astype(object))
    facts["outcome"] = facts["outcome"].fillna("")
    is_resolved = facts["outcome"] != ""
    if not is_resolved.any() and "questions" not in download.own:
        download.notes.append(f"No outcomes were found. Give the oracle's output with {option('questions', 'FILE')}.")
    return facts.assign(resolved=facts["resolved"].where(is_resolved))


def _for_writing(sheet: Sheet, questions: pd.DataFrame) -> pd.DataFrame:
    """Each question's tasks and output type, with the categories or thresholds that the models gave."""
    rows = sheet.keep((sheet["type"] != "quantile").to_numpy())
    given = pd.DataFrame({"question": rows["question"], "id": cells_of(rows, TYPE_ID)}).drop_duplicates().astype(str)
    given = given[~given.assign(id=given["id"].map(_usual_spelling)).duplicated()]
    ids = given["id"].astype(object).groupby(given["question"]).agg(tuple)
    return questions.replace("", None).assign(**{TYPE_ID: ids})


def _usual_spelling(output_type_id: str) -> str:
    """One team's threshold 1 is another's 1.0."""
    value = pd.to_numeric(output_type_id, errors="coerce")
    return output_type_id.casefold() if np.isnan(value) else str(float(value))


def _pools_hub(model: str, config: HubConfig) -> bool:
    stated = config.about(model).pools_hub
    return bool(_HUB_ENSEMBLE.fullmatch(model)) if stated is None else stated


def _is_in_doubt(model: str, config: HubConfig) -> bool:
    """Whether its name suggests that it is no member of the hub's ensemble, and no metadata says."""
    about = config.about(model)
    may_pool = "ensemble" in model.lower() and about.pools_hub is None
    return may_pool or ("baseline" in model.lower() and about.is_baseline is None)


def _marking(models: Iterable[str]) -> str:
    """Return the option that makes just these models entrants."""
    listed = ",".join(dict.fromkeys(models))
    return column_option("aggregate", f"{MODEL}={listed}" if listed else "none")


def _note_entrants(models: Array, is_pool: Array, is_entrant: Array, config: HubConfig, notes: list[str]) -> None:
    if left_out := list(pd.unique(models[is_entrant & ~is_pool])):
        notes.append(
            "Scored, but neither pooled nor ranked, where the hub's metadata leaves them out of its ensemble: "
            f"{listing(left_out)}. To pool and rank them, pass {_marking(models[is_pool])}."
        )
    if unsure := [model for model in pd.unique(models[~is_entrant]) if _is_in_doubt(model, config)]:
        marked = _marking([*models[is_entrant], *unsure])
        notes.append(f"{listing(unsure)} count as models. To keep them out of the pools, pass {marked}.")


def _with_entrants_marked(sheet: Sheet, config: HubConfig, download: Download) -> Sheet:
    """Mark what the hub's own ensemble would not pool: its ensembles, its baseline and undesignated models."""
    if "aggregate" in download.hints.columns or sheet.find("aggregate"):
        return with_roles(sheet, aggregate="aggregate")
    entry_of_row = combinations([sheet["forecaster"], cells_of(sheet, "target")])
    distinct = sheet.keep(first_of_each(entry_of_row))
    models = distinct["forecaster"].to_numpy(object)
    targets = texts(distinct, "target")
    is_pool = np.array([_pools_hub(model, config) for model in models])
    is_baseline = np.array([config.about(model).is_baseline is True for model in models])
    pairs = zip(models, targets, strict=True)
    is_undesignated = np.array([config.about(model).is_undesignated(target) for model, target in pairs])
    is_entrant = is_pool | is_baseline
    # A hub that designates none of its models has no selection to follow.
    if not (is_entrant | is_undesignated).all():
        is_entrant |= is_undesignated
    _note_entrants(models, is_pool, is_entrant, config, download.notes)
    return sheet.with_values("aggregate", pd.Categorical(is_entrant.astype(str)).take(entry_of_row))


def _hub_folder(source: RawSource) -> File | None:
    """The top of a hub, which has the folder of the models' files."""
    if source.folder is not None and (source.folder / "model-output").is_dir():
        return source.folder
    if source.path and source.path.is_dir() and source.path.resolve().name == "model-output":
        return source.path.resolve().parent
    return None


class HubverseReader(PlatformReader):
    """A question is the target, the place, the round and the horizon together."""

    platform = "hubverse"
    signatures: ClassVar = {"model output": (OUTPUT_COLUMNS,), "oracle": ((ORACLE,),)}
    own_roles = ("ordered",)

    def recognises(self, source: RawSource) -> bool:
        return _hub_folder(source) is not None or super().recognises(source)

    def _tables(self, source: RawSource) -> list[tuple[str | None, Table]]:
        hub = _hub_folder(source)
        if hub is None:
            return super()._tables(source)
        output = tree_of_output(hub / "model-output", source.hints)
        targets = certain_tables(files_below(hub / "target-data")) if (hub / "target-data").is_dir() else []
        oracle = [file for file in targets if "oracle-output" in str(file) and "questions" not in source.beside]
        return [("model output", output), *(("oracle", file) for file in oracle), *source.beside.items()]

    def sheets(self, download: Download) -> Sheets:
        require_events(download, "model output")
        config = HubConfig.of(_hub_folder(download.source))
        files = [_with_round(with_model(file), config, download.hints) for file in download.files["model output"]]
        sheet = with_roles(stacked(files), forecaster=MODEL)
        config = replace(config, rounds=round_columns(sheet, config, download.hints))
        sheet = _readable(sheet.with_values("type", relabel(cells_of(sheet, TYPE), str.lower)), download.notes)
        sheet, questions = _with_questions(sheet, config, download)
        sheet = _with_type_roles(sheet)
        download.hub_tasks = _for_writing(sheet, questions)
        facts = _facts(sheet, questions, config, download)
        sheet = _with_entrants_marked(sheet.dropping("type"), config, download)
        return {"forecasts": with_facts(sheet, facts, download)}
