"""`catalogue` and `init`: list what comes with the package, and copy a scenario or a sweep to edit."""

from pathlib import Path

import pandas as pd

from simulator._utils.errors import InputError, suggest
from simulator._utils.output import check_file, claimed, write_text
from simulator._utils.sections import read_mapping
from simulator.aggregators.registry import BUILT_IN
from simulator.model.scenario.loading import bundled
from simulator.readers.named import NAMED


def catalogue() -> pd.DataFrame:
    """List what comes with the package.

    Returns
    -------
    DataFrame
        The `kind`, `name` and `description` of each bundled scenario and sweep, named data set and aggregator.

    Examples
    --------
    >>> import simulator
    >>> simulator.catalogue().set_index("name").loc["median"].tolist()
    ['aggregator', "The middle one of everyone's latest forecasts"]
    """
    rows = []
    for kind, files in {"scenario": bundled(), "sweep": bundled("sweeps")}.items():
        rows += [(kind, name, read_mapping(path)["description"]) for name, path in files.items()]
    rows += [("data set", name, named.summary) for name, named in NAMED.items()]
    for name, entry in BUILT_IN.items():
        caveat = " (depends on which side is yes)" if entry.sided else ""
        rows.append(("aggregator", name, entry.summary + caveat))
    return pd.DataFrame(rows, columns=["kind", "name", "description"])


def init(file: str | Path, source: str = "quickstart", overwrite: bool = False) -> str:
    """Copy a bundled scenario or sweep to a file of your own, to edit.

    Parameters
    ----------
    file : path
        The YAML file to write.
    source : str
        A scenario or a sweep in `catalogue()`.
    overwrite : bool
        Replace the file if it exists.

    Returns
    -------
    str
        What runs the file: ``"run"`` or ``"sweep"``.

    Examples
    --------
    >>> import simulator
    >>> simulator.init("mine.yaml", "worlds")
    'sweep'
    """
    files = bundled() | bundled("sweeps")
    if source not in files:
        raise InputError(f"Nothing bundled is called '{source}'. {suggest(source, files)}")
    with claimed(Path(file)):
        check_file(Path(file), overwrite, [files[source]])
        write_text(Path(file), files[source].read_text("utf-8"))
    return "run" if source in bundled() else "sweep"
