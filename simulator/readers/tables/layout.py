"""What each sheet is: forecasts or prices, long or wide. A guess stands only if no other reading fits."""

from simulator._utils.errors import InputError, column_option, listing, option
from simulator.readers.numbers import POINT_ESTIMATES, holds_fractions
from simulator.readers.roles import plain
from simulator.readers.sheet import Hints, Sheet, Sheets, is_blank
from simulator.readers.tables.answers import check_answers, check_sides, with_marked_outcomes
from simulator.readers.tables.date_doubts import check_dates
from simulator.readers.tables.doubts import (
    check_nameless_rows,
    check_one_question_each,
    check_option_columns,
    check_rival_values,
    check_weights,
)
from simulator.readers.tables.filters import Condition, kept_rows
from simulator.readers.tables.lists import check_other_forecasts
from simulator.readers.tables.numeric.columns import with_numeric_roles
from simulator.readers.tables.numeric.forms import has_numeric_form, is_among, numeric_questions
from simulator.readers.tables.numeric.wide import outcomes_are_numbers
from simulator.readers.tables.shape_doubts import as_unnamed_questions, check_named_sides
from simulator.readers.tables.shapes import ALL
from simulator.readers.tables.time_columns import with_times
from simulator.readers.tables.unsupported import refuse_hub_categories, refuse_unmarked_quantities
from simulator.readers.tables.wide import is_wide, lengthen


def _by_contents(sheet: Sheet, table: str, hints: Hints) -> Sheet:
    """Correct the roles that headers alone get wrong."""
    for role in ("forecaster", "team", "arm", "group"):
        if role in sheet and role not in hints.columns and holds_fractions(sheet[role]):
            sheet = sheet.without(role)
    return sheet if table == "questions" else with_times(sheet, hints)


def _without_side_bought(sheet: Sheet, has_questions: bool, hints: Hints) -> Sheet:
    """A table of bets has the price after each bet, and its `outcome` is the side that was bought."""
    after = sheet.find("probAfter")
    if not after:
        return sheet
    has_side = plain(sheet.roles.get("outcome", "")) == "outcome"
    is_explained = "price" in hints.columns or "probability" in hints.columns
    if not is_explained or (has_side and not has_questions):
        side = f" '{sheet.roles['outcome']}' is the side bought, not what happened." if has_side else ""
        raise InputError(
            f"{sheet.name} is a table of bets.{side} To read its prices, pass {column_option('price', after)}, "
            f"and give the markets' outcomes with {option('questions', 'FILE')}."
        )
    return sheet.without("outcome") if has_side else sheet


def _check_side_traded(sheet: Sheet, hints: Hints) -> None:
    """Beside a trade's side, `outcome` may be the contract that was traded."""
    column = sheet.roles.get("outcome", "")
    if plain(column) == "outcome" and sheet.find("side") and "option" not in sheet and "outcome" not in hints.columns:
        raise InputError(
            f"{sheet.name}: '{column}' could be the contract traded, or what happened. If the contract, pass "
            f"{column_option('option', column)}; if what happened, {column_option('outcome', column)}."
        )


def _refuse_unsupported(sheet: Sheet, hints: Hints) -> None:
    # A file may hold several kinds of forecast, of which the user keeps the probabilities.
    wanted = [Condition.parse(text) for text in hints.where]
    by_kind = [condition for condition in wanted if plain(condition.column) in ("outputtype", "type")]
    refuse_hub_categories(sheet)
    if not has_numeric_form(sheet):
        refuse_unmarked_quantities(sheet.keep(kept_rows(sheet, by_kind, hints)))


def _holds_prices(main: Sheet, hints: Hints) -> bool:
    if hints.forecast_columns or "answer" in main or has_numeric_form(main):
        return False
    if main.find(hints.columns.get("price", "")) and "probability" not in hints.columns:
        return True
    return "probability" not in main and "price" in main.recognised("prices", hints)


def _require_question(prices: Sheet) -> None:
    if "question" not in prices:
        raise InputError(
            f"{prices.name}: no column holds the question. Name it with {column_option('question')} or, if each "
            f"has a column of prices, pass {column_option('price', ALL)}. The columns: {listing(prices.cells)}."
        )


def _check_beside_numeric(sheets: Sheets, hints: Hints) -> None:
    """The rows on other questions get the same second look as in a table of their own."""
    main = sheets["forecasts"]
    others = main.keep(~is_among(main["question"], numeric_questions(sheets)))
    check_other_forecasts(others, hints)
    if is_blank(others["probability"]).all():
        is_given = ~is_blank(others["value"])
        others.check(is_given, "value", f"{{}} has no level beside it. {POINT_ESTIMATES}")
        return
    check_rival_values(others, "probability", hints)
    check_answers(sheets | {"forecasts": others}, hints)


def _as_forecasts(sheets: Sheets, hints: Hints, notes: list[str]) -> Sheet:
    """The forecasts sheet, with one row a forecast."""
    main = sheets["forecasts"]
    if has_numeric_form(main):
        _check_beside_numeric(sheets, hints)
        return main
    if "answer" in main:
        if hints.forecast_columns or "option" in main:
            raise InputError(f"{main.name}: a chosen answer needs one row a forecast, and no option column.")
        check_answers(sheets, hints)
        return main
    if hints.forecast_columns:
        return lengthen(main, sheets.get("questions"), hints, notes)
    if "probability" in main and "question" not in main:
        sentences = [
            f"{main.name}: no column holds the question. Name it with {column_option('question')} or, if each has a "
            f"column of its own, name those with {option('forecast_columns', 'NAMES')}.",
            as_unnamed_questions(main, {}),
            f"The columns: {listing(main.cells)}.",
        ]
        raise InputError(" ".join(filter(None, sentences)))
    check_named_sides(main)
    if is_wide(main):
        return lengthen(main, sheets.get("questions"), hints, notes)
    check_option_columns(main)
    check_other_forecasts(main, hints)
    if "probability" in main:
        check_rival_values(main, "probability", hints)
    check_answers(sheets, hints)
    if "probability" not in main:
        if outcomes_are_numbers(sheets):
            raise InputError(
                f"{main.name}: the outcomes are numbers, but no header names a level. If some columns are quantiles, "
                f"pass {column_option('quantile', 'COLUMN:0.05,COLUMN:0.95')}. {POINT_ESTIMATES}"
            )
        raise InputError(
            f"{main.name}: no column holds the probability. Name it with {column_option('probability')} or, if each "
            f"forecaster has a column, name those with {option('forecast_columns', 'NAMES')}. "
            f"The columns: {listing(main.cells)}."
        )
    return main


def laid_out(sheets: Sheets, hints: Hints, notes: list[str]) -> Sheets:
    """The sheets in long form, under the names of what they hold."""
    sheets = dict(with_numeric_roles(sheets, hints, notes))
    if "forecasts" in sheets:
        main = sheets["forecasts"]
        _refuse_unsupported(main, hints)
        if "prices" not in sheets and _holds_prices(main, hints):
            sheets["prices"] = sheets.pop("forecasts").recognised("prices", hints)
            _require_question(sheets["prices"])
            check_rival_values(sheets["prices"], "price", hints)
    for table in sheets.keys() & {"forecasts", "prices"}:
        sheets[table] = _without_side_bought(sheets[table], "questions" in sheets, hints)
    if "questions" in sheets:
        sheets["questions"].require("question")
    for table in sorted(sheets.keys() & {"prices", "orders"}):
        check_sides(sheets[table], hints)
    if "prices" in sheets:
        _require_question(sheets["prices"])
        _check_side_traded(sheets["prices"], hints)

    sheets = {table: _by_contents(sheet, table, hints) for table, sheet in sheets.items()}
    if "forecasts" in sheets:
        main = _as_forecasts(sheets, hints, notes)
        sheets["forecasts"] = with_marked_outcomes(main) if "correct" in main else main
    for table, sheet in sheets.items():
        if "question" not in sheet:
            continue
        check_dates(sheets, table, hints)
        if sheet.was_wide or table not in ("forecasts", "prices"):
            continue
        check_weights(sheets, table, hints)
        check_one_question_each(sheet, hints)
        if "probability" in sheet and not has_numeric_form(sheet):
            check_nameless_rows(sheet, hints)
    return sheets
