"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from simulator._utils import errors
from simulator._utils.errors import InputError

Scenario = Annotated[str, Argument(help="A YAML file, or a bundled scenario's name.")]
Source = Annotated[
    str, Argument(help="A forecasts file, a named data set, or a folder: a run, an export or a platform's download.")
]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a key, as in arms.market.size=200.")
]
SetEvaluation = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any key of a scenario's evaluation section, as in folds=10."),
]
Aggregators = Annotated[
    str | None,
    Option("--aggregators", "-a", help="With commas: name, label=name(param=value), file.py:object, or all."),
]
Baseline = Annotated[str | None, Option(metavar="ARM/AGGREGATOR", help="What the others are compared with.")]
Out = Annotated[Path | None, Option(help="Where to write. By default, under runs/.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result at --out.")]
Report = Annotated[bool, Option(help="Write report.html.")]
Seed = Annotated[int, Option(min=0, help="The seed of splits and resamples.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to use instead.")]


def _prepare_workers(count: int | None) -> int | None:
    """Have the workers' imports run beside the command's own, and not after them."""
    from simulator.runs import workers

    if (count or workers.usable_cores()) > 1:
        workers.start_server()
    return count


ABOUT_WORKERS = "Local processes. By default, one a core."
Workers = Annotated[int | None, Option(min=1, help=ABOUT_WORKERS, callback=_prepare_workers)]


def _reading(
    questions: Annotated[Path | None, Option(help="A table of questions and outcomes.")] = None,
    prices: Annotated[Path | None, Option(help="A table of market prices.")] = None,
    orders: Annotated[Path | None, Option(help="A table of traders' orders.")] = None,
    forecasters: Annotated[Path | None, Option(help="A table of forecasters' attributes.")] = None,
    extra: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A column of the forecasts or forecasters for aggregators to see. Repeatable."),
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="ROLE=NAME", help="Which column has a role, or none. question and option also take A,B,C."),
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Keep a subset. Also A,B and != < <= > >=.")
    ] = None,
    scale: Annotated[str | None, Option(help="fraction or percent, if the numbers leave it unclear.")] = None,
    dates: Annotated[str | None, Option(help="day-first or month-first, if the dates leave it unclear.")] = None,
    forecast_columns: Annotated[str | None, Option(help="A wide table's forecast columns, as in 'Q*'.")] = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook that has the forecasts.")] = None,
    keep_far_dates: Annotated[
        bool, Option("--keep-far-dates", help="Keep a time far from all the rest, which is usually a typo.")
    ] = False,
    format: Annotated[
        str | None, Option(metavar="NAME", help="The reader: table, a platform such as manifold, or file.py:Class.")
    ] = None,
) -> dict[str, Any]:
    pairs = [text.partition("=") for text in column or ()]
    for role, equals, _ in pairs:
        if not equals:
            raise InputError(f"{errors.option('column', role)}: write ROLE=NAME, as in probability=response.")
    return {
        "questions": questions,
        "prices": prices,
        "orders": orders,
        "forecasters": forecasters,
        "extra": extra or (),
        "columns": {role.strip().lower(): name.strip() for role, _, name in pairs},
        "where": where or (),
        "scale": scale,
        "dates": dates,
        "forecast_columns": forecast_columns,
        "sheet": sheet,
        "keep_far_dates": keep_far_dates,
        "format": format,
    }


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading files. It receives them as its first argument, `reading`.

    An option of the command's own takes the place of one with the same name.
    """
    _, *own = inspect.signature(command).parameters.values()
    own_names = {parameter.name for parameter in own}
    shared = [parameter for name, parameter in inspect.signature(_reading).parameters.items() if name not in own_names]

    @wraps(command, assigned=("__name__", "__doc__"))
    def wrapper(**given: Any) -> None:
        reading = _reading(**{parameter.name: given.pop(parameter.name) for parameter in shared})
        command({name: value for name, value in reading.items() if name not in own_names}, **given)

    parameters = [*own, *shared]
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def whole_numbers(text: str | None, option: str) -> list[int] | None:
    try:
        return [int(part) for part in text.split(",")] if text else None
    except ValueError:
        raise InputError(f"{option} {text}: give whole numbers with commas, as in 40,80,160.") from None
