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
NewSeed = Annotated[int | None, Option(min=0, help="A seed in place of the source's own.")]
Replicate = Annotated[int, Option(min=1, help="Which replicate of a run.")]
AsOf = Annotated[
    str | None, Option(metavar="WHEN", help="Score one day a question: 2024-06-30, 7d before the close, or final.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to use instead.")]

# The keywords of `simulator.read`, as options.
_READING = {
    "questions": Annotated[Path | None, Option(help="A table of questions and outcomes.")],
    "prices": Annotated[Path | None, Option(help="A table of market prices.")],
    "orders": Annotated[Path | None, Option(help="A table of traders' orders.")],
    "forecasters": Annotated[Path | None, Option(help="A table of forecasters' attributes.")],
    "extra": Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A column of the forecasts or forecasters for aggregators to see. Repeatable."),
    ],
    "columns": Annotated[
        list[str] | None,
        Option(
            "--column",
            metavar="ROLE=NAME",
            help="Which column has a role, or none. question and option also take A,B,C.",
        ),
    ],
    "where": Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Keep a subset. Also A,B and != < <= > >=.")
    ],
    "scale": Annotated[str | None, Option(help="fraction or percent, if the numbers leave it unclear.")],
    "dates": Annotated[str | None, Option(help="day-first or month-first, if the dates leave it unclear.")],
    "forecast_columns": Annotated[str | None, Option(help="A wide table's forecast columns, as in 'Q*'.")],
    "sheet": Annotated[str | None, Option(help="The sheet of a workbook that has the forecasts.")],
    "keep_far_dates": Annotated[
        bool | None, Option("--keep-far-dates", help="Keep a time far from all the rest, which is usually a typo.")
    ],
    "format": Annotated[
        str | None, Option(metavar="NAME", help="The reader: table, a platform such as manifold, or file.py:Class.")
    ],
}


def _prepare_workers(count: int | None) -> int | None:
    """Have the workers' imports run beside the command's own, and not after them."""
    from simulator.runs import workers

    if (count or workers.usable_cores()) > 1:
        workers.start_server()
    return count


ABOUT_WORKERS = "Local processes. By default, one a core."
Workers = Annotated[int | None, Option(min=1, help=ABOUT_WORKERS, callback=_prepare_workers)]


def _roles(pairs: list[str]) -> dict[str, str]:
    roles = {}
    for pair in pairs:
        role, equals, name = pair.partition("=")
        if not equals:
            raise InputError(f"{errors.option('column', role)}: write ROLE=NAME, as in probability=response.")
        roles[role.strip().lower()] = name.strip()
    return roles


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading files. It receives those that were typed as its `**reading`.

    An option of the command's own takes the place of one with the same name.
    """
    *own, _ = inspect.signature(command).parameters.values()
    shared = {
        name: inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _READING.items()
        if name not in command.__annotations__
    }

    @wraps(command, assigned=("__name__", "__doc__"))
    def wrapper(**given: Any) -> None:
        if given["columns"]:
            given["columns"] = _roles(given["columns"])
        command(**{name: value for name, value in given.items() if value is not None or name not in shared})

    parameters = [*own, *shared.values()]
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def whole_numbers(text: str | None, option: str) -> list[int] | None:
    """Read an option's list of whole numbers, such as 40,80,160."""
    try:
        return [int(part) for part in text.split(",")] if text else None
    except ValueError:
        raise InputError(f"{option} {text}: give whole numbers with commas, as in 40,80,160.") from None
