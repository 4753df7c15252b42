"""The files that a command reads, so that it can refuse to write over them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from simulator import plugins
from simulator.data.named import fetch
from simulator.data.reading.gjp import is_gjp
from simulator.experiments.folder import is_result
from simulator.experiments.publishing import own_files
from simulator.experiments.sources import TABLES, Source, is_named
from simulator.scenario.loading import ScenarioLike, find
from simulator.scenario.methods import Method
from simulator.scenario.schema import Scenario
from simulator.scenario.yaml_text import read_mapping


def method_references(methods: Iterable[Method]) -> list[str]:
    """The plug-ins and saved fits among these methods, and the classes named for the fits."""
    names = [name for method in methods for name in (method.name, str(method.params.get("plugin")))]
    return list(filter(plugins.is_file, names))


def plugin_references(scenario: Scenario) -> list[str]:
    agents = [scenario.population.agent, *(kind.agent or "" for kind in scenario.population.types.values())]
    return [*filter(plugins.is_file, agents), *method_references(scenario.aggregators)]


def plugin_files(references: Iterable[str]) -> list[Path]:
    """These plug-ins and saved fits, with the local modules that they import."""
    files = []
    for reference in references:
        home = plugins.split(reference)[0].resolve().parent
        files += [home / name for name in plugins.sources(reference)]
    return files


def _folder_files(folder: Path) -> list[Path]:
    if is_result(folder):
        return [folder / name for name in own_files(folder)]
    tables = [path for path in folder.iterdir() if path.name.lower().partition(".")[0] in TABLES]
    if tables and not is_gjp(folder):
        return tables
    # In any other layout, any file may be one that its reader opens.
    return [path for path in folder.rglob("*") if path.is_file()]


def data_files(source: Source, reading: Mapping[str, Any]) -> list[Path]:
    """The files behind `read(source, **reading)`."""
    if is_named(source):
        source = fetch(str(source))
    files = []
    for given in (source, *(reading.get(table) for table in TABLES)):
        if not isinstance(given, str | Path):
            continue
        path = Path(given)
        files += _folder_files(path) if path.is_dir() else [path]
        if path.suffix == ".npy":
            files.append(path.with_name("truths.npy"))
    return files


def scenario_files(source: ScenarioLike | None, beside: Path = Path()) -> list[Path]:
    """The file of a scenario that has loaded, and the files that it extends."""
    if isinstance(source, Mapping):
        return scenario_files(source.get("extends"), beside)
    if not isinstance(source, str | Path):
        return []
    path = find(source, beside)
    return [path, *scenario_files(read_mapping(path), path.parent)]
