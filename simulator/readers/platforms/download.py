"""A platform's download: its files, told apart by their headers, and the steps that every platform's reader takes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NoReturn

import numpy as np
import pandas as pd

from simulator._utils.arrays import Array
from simulator._utils.errors import InputError, column_option, listing, option
from simulator.data.tournament import Tournament
from simulator.readers.formats.archives import entries
from simulator.readers.formats.files import Table
from simulator.readers.formats.grid import NoRowsError
from simulator.readers.platforms.published import has_columns, leave_out, stacked
from simulator.readers.roles import NUMERIC_QUESTION_ROLES, QUESTION_ROLES, ROLES, ROLES_IN, plain
from simulator.readers.sheet import Hints, Sheet, Sheets, filled
from simulator.readers.source import RawSource, table_named_by
from simulator.readers.tables.aggregates import is_condition
from simulator.readers.tables.assemble import assemble
from simulator.readers.tables.filters import Condition
from simulator.readers.tables.layout import laid_out
from simulator.readers.tables.numeric.forms import has_numeric_form

# The headers that mark a table. Each of a platform's tables has one or more such sets.
Signature = tuple[str, ...]
_MAY_BE_OWN = ("questions", "prices", "orders", "forecasters")


@dataclass
class Download:
    """`files` has the platform's sheets by their kind. `own` has the tables that the user gave beside them.

    A hub's reader leaves the `hub_tasks` here, for the tournament to keep.
    """

    source: RawSource
    notes: list[str]
    files: dict[str, list[Sheet]] = field(default_factory=dict)
    own: Sheets = field(default_factory=dict)
    hub_tasks: pd.DataFrame | None = None

    @property
    def name(self) -> str:
        return str(self.source)

    @property
    def hints(self) -> Hints:
        return self.source.hints

    def __contains__(self, kind: str) -> bool:
        return kind in self.files

    def __getitem__(self, kind: str) -> Sheet:
        """All the files of one kind, as one sheet."""
        return stacked(self.files[kind])

    def leave_out(self, sheet: Sheet, rows: Array | pd.Series, reason: str) -> Sheet:
        """Count what is left out, and stop if that is everything."""
        if np.all(rows):
            raise InputError(f"{sheet.name}: every row would be left out: {reason}.")
        return leave_out(sheet, rows, reason, self.notes)

    def asked_for(self, sheet: Sheet) -> pd.DataFrame:
        """The columns that the user's options refer to, other than by a role."""
        names = [Condition.parse(text).column for text in self.hints.where]
        names += self.hints.columns.values()
        found = [sheet.find(name) for name in names if name.lower() not in ROLES]
        return sheet.cells[list(dict.fromkeys(filter(None, found)))].astype(str)


class PlatformReader(ABC):
    """Finds a platform's tables in a file, a folder or a zip. A subclass turns them into sheets with roles."""

    platform: ClassVar[str]
    signatures: ClassVar[Mapping[str, tuple[Signature, ...]]]
    # Kinds of table whose headers are too plain to show which platform they are from.
    unmarked: ClassVar[tuple[str, ...]] = ()
    # Columns that were filled in after a forecast was made.
    hindsight: ClassVar[tuple[str, ...]] = ()
    # Roles whose ids are codes in which letter case matters.
    exact: ClassVar[tuple[str, ...]] = ()
    # Roles that the subclass looks up itself.
    own_roles: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def sheets(self, download: Download) -> Sheets:
        """The forecasts, prices or aggregates, and the questions unless those rows describe them."""

    def _kind(self, sheet: Sheet) -> str | None:
        kinds = self.signatures.items()
        return next((kind for kind, signs in kinds if any(has_columns(sheet, sign) for sign in signs)), None)

    def recognises(self, source: RawSource) -> bool:
        # Whoever names these columns is describing a table of their own.
        chosen = [source.hints.columns.get(role, "") for role in ("question", "probability", "price")]
        named = {plain(name) for choice in chosen for name in (choice, *choice.split(","))} - {""}
        if source.hints.forecast_columns or named & set(map(plain, source.columns)):
            return False
        return self._has_marked_table(source)

    def _has_marked_table(self, source: RawSource) -> bool:
        return any(self._kind(sheet) not in (None, *self.unmarked) for sheet in source.glance())

    def _tables(self, source: RawSource) -> list[tuple[str | None, Table]]:
        """Everything to read, each with what its name or its option says that it holds."""
        if not source.loose_files:
            return [(None, source.given), *source.beside.items()]
        # Further down, a questions.csv may be part of an export or a run.
        named = {str(file): table_named_by(file) for file in entries(source.folder)} if source.folder else {}
        found = [(named.get(str(file)), file) for file in source.loose_files]
        return [*((holds, file) for holds, file in found if holds not in source.beside), *source.beside.items()]

    def _refuse(self, name: str, kind: str) -> NoReturn:
        raise InputError(f"{name} lacks {self.platform}'s columns {listing(self.signatures[kind][0])}.")

    def _download(self, source: RawSource) -> Download:
        download = Download(source, [f"Read as a download from {self.platform}."])
        skipped = []
        for holds, table in self._tables(source):
            try:
                sheets = source.sheets_in(table)
            except NoRowsError:
                sheets = []
            known = [(kind, sheet) for sheet in sheets if (kind := self._kind(sheet))]
            for kind, sheet in known:
                download.files.setdefault(kind, []).append(sheet)
                download.notes += [f"{sheet.name}: {note}" for note in sheet.notes]
            is_empty = not sheets and holds not in _MAY_BE_OWN
            is_unused = holds == "forecasters" and not source.forecasters()
            if known or is_empty or is_unused:
                continue
            if holds in _MAY_BE_OWN:
                download.own[holds] = source.sheet_of(table, holds).recognised(holds, source.hints)
            elif holds and holds in self.signatures:
                self._refuse(sheets[0].name, holds)
            else:
                skipped.append(getattr(table, "name", "the table"))
        if not download.files:
            self._refuse(str(source), next(iter(self.signatures)))
        if skipped:
            download.notes.append(f"Not read, being none of {self.platform}'s tables: {listing(skipped)}.")
        download.own = laid_out(download.own, source.hints, download.notes)
        return download

    def _with_chosen_roles(self, sheets: Sheets, download: Download) -> Sheets:
        """The user's choices come before the usual roles, as in group=Label."""
        download.hints.check_roles()
        sheets = dict(sheets)
        for role, header in download.hints.columns.items():
            is_of_own_table = any(role in sheet and sheet.find(header) for sheet in download.own.values())
            if is_of_own_table or role in self.own_roles or is_condition(role, download.hints):
                continue
            having = {table: sheet for table, sheet in sheets.items() if role in ROLES_IN[table]}
            if download.hints.declines(role):
                sheets |= {table: sheet.without(role) for table, sheet in having.items()}
                continue
            found = {table: column for table, sheet in having.items() if (column := sheet.find(header))}
            if not found or role == "round":
                raise InputError(f"{column_option(role, header)} does not apply to {self.platform}. Leave it out.")
            sheets |= {table: sheets[table].with_role(role, column) for table, column in found.items()}
        return sheets

    def read(self, source: RawSource, **options: Any) -> Tournament:
        for name in source.hints.extra_headers.values():
            if plain(name) in map(plain, self.hindsight):
                raise InputError(f"{option('extra', name)}: that was not known when each forecast was made.")
        download = self._download(source)
        sheets = self.sheets(download)
        if "questions" in download.own and any(map(has_numeric_form, sheets.values())):
            listed = download.own["questions"]
            download.own["questions"] = listed.with_usual_roles(NUMERIC_QUESTION_ROLES, "questions", download.hints)
        sheets = self._with_chosen_roles(sheets, download)
        if twice := sheets.keys() & download.own.keys():
            table = min(twice)
            raise InputError(f"{source} has its own {table}. Leave out {download.own[table].name}.")
        if "questions" in download.own:
            sheets = {table: _yielding(sheet, download.own["questions"]) for table, sheet in sheets.items()}
        return assemble(sheets | download.own, download.hints, download.notes, self.exact, download.hub_tasks)


def _yielding(sheet: Sheet, questions: Sheet) -> Sheet:
    """What the user's own table says about the questions takes the place of what the platform says."""
    stated = {role for role in (*QUESTION_ROLES, *NUMERIC_QUESTION_ROLES) if filled(questions[role])}
    return replace(sheet, roles={role: column for role, column in sheet.roles.items() if role not in stated})
