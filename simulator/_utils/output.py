"""Writing files: whole or not at all, by one command at a time, and never over an input.

A result is drafted in a hidden scratch folder, whose lock file its command holds. The system frees a lock when its
process ends, however it ends, so a lock that can be taken marks what a killed command left.
"""

import hashlib
import io
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from inspect import signature
from itertools import count
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import pandas as pd
from filelock import FileLock, Timeout

from simulator._utils.errors import InputError, option

PREFIX = ".ptsim-"
# A command that looks for leftovers holds each lock for a moment.
SECONDS_TO_WAIT = 0.2
# What a spreadsheet would run as a formula. Plain negative numbers are harmless.
FORMULA = r"'*(?:[=+@\t\r]|-(?!\d+(?:\.\d+)?$))"

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_already_claimed: ContextVar[tuple[Path, ...]] = ContextVar("already_claimed", default=())


class InUse(InputError):
    """Another command has claimed the destination."""


def files_in(folder: Path) -> list[str]:
    """List the files anywhere below a folder, by their paths from it."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def is_vacant(folder: Path) -> bool:
    """Whether a folder is absent, or empty but for drafts."""
    if not folder.exists():
        return True
    return folder.is_dir() and all(path.name.startswith(PREFIX) for path in folder.iterdir())


def _move_back(source: Path, target: Path) -> None:
    """Undo a move, which may have got no further than making the target's folders."""
    if os.path.lexists(target):
        os.renames(target, source)
    with suppress(OSError):
        os.removedirs(target.parent)


def swap_files(folder: Path, leaving: list[str], draft: Path, coming: list[str]) -> None:
    """Move files out of a folder, and a draft's files in. An error or Ctrl-C moves them back."""
    # It has no lock, so the old files are never taken for a killed command's draft.
    aside = folder / f"{PREFIX}replaced-{secrets.token_hex(4)}"
    moves = [(folder / name, aside / name) for name in leaving]
    moves += [(draft / name, folder / name) for name in coming]
    with ExitStack() as undo:
        for source, target in moves:
            undo.callback(_move_back, source, target)
            os.renames(source, target)
        undo.pop_all()
    shutil.rmtree(aside, ignore_errors=True)


def _lock_file(scratch: Path) -> Path:
    return scratch.with_name(f"{scratch.name}.lock")


@contextmanager
def _holding(scratch: Path, wait: bool = True) -> Iterator[None]:
    """Hold a scratch folder's lock, and then remove both."""
    with FileLock(_lock_file(scratch), timeout=SECONDS_TO_WAIT if wait else 0):
        try:
            yield
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            # Windows refuses while the file is open, and filelock then removes it.
            with suppress(OSError):
                _lock_file(scratch).unlink()


def clear_leftovers(folder: Path) -> None:
    """Remove what killed commands left in a folder. What is in use, or another user's, stays."""
    for lock in list(folder.glob(f"{PREFIX}{'[0-9a-f]' * 16}.lock")):
        with suppress(Timeout, OSError), _holding(lock.with_suffix(""), wait=False):
            pass


@contextmanager
def _errors_naming(destination: Path) -> Iterator[None]:
    """Report a failure to write a hidden file as one to write its destination."""
    try:
        yield
    except OSError as error:
        names_another_file = error.filename and PREFIX not in str(error.filename)
        if names_another_file or not error.errno:
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(destination)) from None


@contextmanager
def scratch_in(folder: Path, destination: Path) -> Iterator[Path]:
    """Make a temporary folder in which to draft `destination`."""
    scratch = folder / f"{PREFIX}{secrets.token_hex(8)}"
    with _errors_naming(destination):
        folder.mkdir(parents=True, exist_ok=True)
        with _holding(scratch):
            scratch.mkdir()
            yield scratch


@contextmanager
def _made_if_needed(folder: Path) -> Iterator[None]:
    """Make a folder and its parents. Those that were made, and stay empty, are removed again."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        for path in missing:
            with suppress(OSError):
                path.rmdir()


def _claim_on(name: str) -> str:
    """The same hidden name in every process, and short however long the destination's is."""
    return PREFIX + hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


def _lock(target: Path, held: ExitStack) -> None:
    """A folder's lock goes inside it, as its parent may be read-only. Until it exists, the lock goes beside it."""
    held.enter_context(_made_if_needed(target.parent))
    clear_leftovers(target.parent)
    beside = target.parent / _claim_on(target.name)
    if not target.is_dir() or _lock_file(beside).exists():
        held.enter_context(_holding(beside))
    if target.is_dir():
        held.enter_context(_holding(target / _claim_on(".")))
        clear_leftovers(target)


@contextmanager
def claimed(destination: Path) -> Iterator[None]:
    """Keep every other command from writing this file or folder, and clear away what killed ones left there."""
    target = Path(os.path.realpath(destination))
    is_device = destination.exists() and not (destination.is_file() or destination.is_dir())
    if is_device or target in _already_claimed.get():
        yield
        return
    with ExitStack() as held:
        with _errors_naming(destination):
            try:
                _lock(target, held)
            except Timeout:
                advice = "Wait for it to end, or choose another name."
                raise InUse(f"Another ptsim command is writing {destination}. {advice}") from None
        token = _already_claimed.set((*_already_claimed.get(), target))
        held.callback(_already_claimed.reset, token)
        yield


def claims_out(command: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Have a command claim its argument `out`, if that is given, for as long as it runs."""

    @wraps(command)
    def claiming(*positional: Arguments.args, **named: Arguments.kwargs) -> Returned:
        by_position = dict(zip(signature(command).parameters, positional, strict=False))
        out: Any = (by_position | named).get("out")
        if not out:
            return command(*positional, **named)
        with claimed(Path(out)):
            return command(*positional, **named)

    return claiming


@contextmanager
def given_or_free(out: Path | None, name: str, file: str = "") -> Iterator[Path]:
    """Yield `out`. Without it, claim `runs/NAME`, numbered if that is taken, and yield that or a `file` in it."""
    if out:
        yield out
        return
    for number in count(1):
        folder = Path("runs", name if number == 1 else f"{name}-{number}")
        if not is_vacant(folder):
            continue
        with ExitStack() as held:
            try:
                held.enter_context(claimed(folder))
            except InUse:
                continue
            # Another command may have finished there just before the claim.
            if is_vacant(folder):
                yield folder / file
                return


def spare_inputs(replaced: Iterable[Path], inputs: Iterable[Path], name: str = "out") -> None:
    """Refuse to replace a file that is being read, under whatever name or link."""
    existing = [path for path in replaced if path.exists()]
    for source in filter(Path.exists, inputs):
        if any(source.samefile(path) for path in existing):
            raise InputError(f"{source} is an input, and the result would replace it. Choose another {option(name)}.")


def check_file(path: Path, overwrite: bool, inputs: Iterable[Path] = (), name: str = "out") -> None:
    """Refuse a place that a new file may not take. `name` is the option that gave it."""
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path} is a folder or a device. Give {option(name)} a file name.")
    spare_inputs([path], inputs, name)
    if not overwrite:
        raise InputError(f"{path} exists. Choose another {option(name)}, or pass {option('overwrite', True)}.")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of the file at `path` only if the block succeeds."""
    target = Path(os.path.realpath(path))
    with scratch_in(target.parent, path) as scratch:
        draft = scratch / path.name
        yield draft
        draft.replace(target)


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file, whole or not at all."""
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _guarded(texts: pd.Series) -> pd.Series:
    risky = [text for text in texts.unique() if re.match(FORMULA, str(text))]
    if not risky:
        return texts
    return texts.astype(object).mask(texts.isin(risky), "'" + texts.astype(str))


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    safe = table.copy()
    for name in table.select_dtypes(["object", "str", "category"]):
        safe[name] = _guarded(table[name])
    safe.columns = _guarded(pd.Series(table.columns, dtype=object))
    return safe


def as_csv(table: pd.DataFrame) -> str:
    """Return the CSV that `write_table` would write."""
    return _without_formulas(table).to_csv(index=False, lineterminator="\n")


def _workbook(table: pd.DataFrame) -> bytes:
    """Make a workbook in memory, because XlsxWriter cannot clean up after a failed write."""
    content = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    table.to_excel(content, index=False, engine="xlsxwriter", engine_kwargs={"options": options})
    return content.getvalue()


def _write(path: Path, table: pd.DataFrame) -> None:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        # Statistics take a third of the time, and serve only to skip parts of far larger files.
        table.to_parquet(path, index=False, write_statistics=False)
    elif suffix in (".json", ".jsonl"):
        table.to_json(path, orient="records", lines=suffix == ".jsonl", date_format="iso", double_precision=15)
    elif suffix == ".xlsx":
        path.write_bytes(_workbook(table))
    else:
        _without_formulas(table).to_csv(path, index=False, sep="\t" if suffix == ".tsv" else ",", lineterminator="\n")


def write_tables(tables: Mapping[Path, pd.DataFrame]) -> None:
    """Write tables that belong together: none takes its place until all are drafted."""
    with ExitStack() as drafts:
        for path, table in tables.items():
            _write(drafts.enter_context(staged(path)), table)


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write CSV, or what the suffix names. In CSV, an apostrophe guards text that looks like a formula."""
    write_tables({path: table})


def columns_of(path: Path) -> list[str]:
    """Read the columns of a file that `write_table` wrote. Any other file may have none."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".parquet":
            return list(pd.read_parquet(path))
        if suffix in (".json", ".jsonl"):
            return list(pd.read_json(path, lines=suffix == ".jsonl"))
        if suffix == ".xlsx":
            return list(pd.read_excel(path, engine="calamine", nrows=0))
        return list(pd.read_csv(path, sep="\t" if suffix == ".tsv" else ",", nrows=0))
    except Exception:  # Each parser has errors of its own.
        return []
