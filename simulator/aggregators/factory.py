"""From a name, a function, a class or an instance to what makes fresh aggregators, one for each fold."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from simulator import plugins
from simulator.aggregators.contract import Aggregator, FromFunction
from simulator.aggregators.registry import BUILT_IN, definition
from simulator.aggregators.saved import Saved
from simulator.aggregators.storage import load_aggregator
from simulator.errors import InputError, suggest
from simulator.sections import Reference

Factory = Callable[[], Any]
Parameters = Mapping[str, Any]


def _check_names(name: str, params: Parameters, accepted: list[inspect.Parameter]) -> None:
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted):
        return
    known = [parameter.name for parameter in accepted]
    for param in params:
        if param not in known:
            raise InputError(f"{name} has no parameter '{param}'. {suggest(param, known)}")


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # Some compiled functions, such as `max`, do not say.
        return []


def _built_in(name: str, params: Parameters) -> Factory:
    kind = definition(name)
    fixed = BUILT_IN[name].fixed
    _check_names(name, params, [parameter for parameter in _parameters(kind) if parameter.name not in fixed])
    values = {}
    for param, value in params.items():
        annotation = get_type_hints(kind, include_extras=True)[param]
        try:
            values[param] = TypeAdapter(annotation).validate_python(value)
        except ValidationError as error:
            raise InputError(f"{name}: {param}={value}: {error.errors()[0]['msg']}.") from None
    return partial(kind, **fixed, **values)


def _from_function(name: str, function: Callable[..., float], params: Parameters) -> Factory:
    """After the probabilities, a parameter that has no value stands for the column of that name."""
    further = _parameters(function)[1:]
    _check_names(name, params, further)
    named = [each for each in further if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    columns = tuple(each.name for each in named if each.default is each.empty and each.name not in params)
    return lambda: FromFunction(partial(deepcopy(function), **params), columns)


def _from_class(name: str, kind: type, params: Parameters) -> Factory:
    if not hasattr(kind, "predict"):
        raise InputError(f"{name} needs a predict method. Subclass simulator.Aggregator.")
    _check_names(name, params, _parameters(kind))
    return lambda: kind(**deepcopy(params))


def _from_instance(name: str, instance: Any, params: Parameters) -> Factory:
    state = getattr(instance, "__dict__", {})
    if "trained_on_" in state:
        return _from_finished_fit(name, instance, params)
    if not params:
        return partial(deepcopy, instance)
    # As in scikit-learn, the constructor's arguments are kept under their own names.
    accepted = _parameters(type(instance))
    _check_names(name, params, accepted)
    missing = [parameter.name for parameter in accepted if parameter.name not in {**state, **params}]
    if missing:
        raise InputError(f"{name} does not keep its '{missing[0]}', so it cannot be made again. Give its class.")
    current = {parameter.name: state[parameter.name] for parameter in accepted if parameter.name in state}
    return _from_class(name, type(instance), {**current, **params})


def _from_finished_fit(name: str, fit: Any, params: Parameters) -> Factory:
    if params:
        raise InputError(f"{name} is already fitted, so its '{min(params)}' cannot be set.")
    return partial(Saved, fit)


def factory(reference: Reference, params: Parameters | None = None) -> Factory:
    """Check an aggregator and its parameters once, and return what makes fresh instances."""
    params = dict(params or {})
    name = reference.name if isinstance(reference, plugins.Supplied) else reference
    if isinstance(reference, str) and reference.endswith(".npz"):
        fit = load_aggregator(reference, params.pop("plugin", None))
        return _from_finished_fit(name, fit, params)
    if not plugins.is_users(reference):
        return _built_in(name, params)

    found = definition(reference)
    if isinstance(found, type):
        return _from_class(name, found, params)
    if hasattr(found, "predict"):
        return _from_instance(name, found, params)
    if callable(found):
        return _from_function(name, found, params)
    raise InputError(f"{name} must be a function, or a class or an object with a predict method.")


def create(name: str, **params: Any) -> Aggregator:
    return factory(name, params)()
