"""Fingerprints of everything that a result depends on, and users' files packed for distant workers."""

import hashlib
import json
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

import simulator
from simulator._utils import plugins
from simulator._utils.errors import InputError
from simulator.data.tournament import Tournament
from simulator.runs.folder import versions

# For each reference to a user's file, that file and the local modules it imports.
UserFiles = dict[str, dict[str, bytes]]


def _digest(value: Any) -> str:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    supplied = value if isinstance(value, plugins.Supplied) else plugins.Supplied(value)
    return supplied.digest()


def _identity(value: Any) -> object:
    if isinstance(value, bytes):
        return _digest(value)
    return id(value.value if isinstance(value, plugins.Supplied) else value)


def fingerprint(*parts: Any, lasting: bool = True) -> str:
    """Hash plain content and users' objects. A hash that need not be `lasting` knows the objects by identity.

    A lasting one differs each time if an object's code has an import statement, so take it once for each use.
    """
    text = json.dumps(parts, default=_digest if lasting else _identity)
    return _digest(text.encode())[:32]


@cache
def code_fingerprint() -> str:
    """Hash the package's files and its libraries' versions, so that an edited checkout counts as a new version."""
    package = Path(simulator.__file__).parent
    files = sorted(path for path in package.rglob("*") if path.suffix in (".py", ".npz"))
    return fingerprint([path.read_bytes() for path in files], versions())


def data_fingerprint(tournament: Tournament) -> str:
    """Hash the data as it was read, so that a change to a file, to an option or to a reader all count."""
    tables = []
    for table in tournament.tables().values():
        tables.append((list(table), pd.util.hash_pandas_object(table).to_numpy().tobytes()))
    # The first arm leads, and the order of the rows does not say which that is.
    return fingerprint(tables, tournament.polls, tournament.markets, tournament.origin)


def pack(references: list[str]) -> UserFiles:
    """Read the users' files that these references need."""
    return {reference: plugins.sources(reference) for reference in references}


def substituted(content: Any, names: dict[str, Any]) -> Any:
    """Copy nested content, with some texts replaced."""
    if isinstance(content, dict):
        return {key: substituted(value, names) for key, value in content.items()}
    if isinstance(content, list):
        return [substituted(value, names) for value in content]
    return names.get(content, content) if isinstance(content, str) else content


def by_contents(content: Any, packed: UserFiles) -> Any:
    """Copy content for its fingerprint, so that a user's file counts by its contents, wherever it lies."""
    contents = {reference: (Path(reference).name, files) for reference, files in packed.items()}
    return substituted(content, contents)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="ptsim-")


def unpack(packed: UserFiles) -> dict[str, str]:
    """Write copies of the files that this machine lacks, and return the reference that stands for each here."""
    places = {}
    for reference, files in packed.items():
        with suppress(InputError):
            if plugins.sources(reference) == files:
                continue
        folder = Path(_scratch().name, fingerprint(files))
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        places[reference] = str(folder / Path(reference).name)
    return places
