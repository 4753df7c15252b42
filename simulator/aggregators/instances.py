"""Copies of a user's object, without what it has learned and with other parameters. The object is never changed."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import cached_property
from typing import Any

from simulator.aggregators.contract import Aggregator, is_learned
from simulator.errors import InputError


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # Some compiled functions, such as `max`, do not say.
        return []


def by_keyword(parameters: list[inspect.Parameter]) -> list[inspect.Parameter]:
    return [each for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]


def _attributes(instance: Any) -> dict[str, Any]:
    """Its own attributes, slots included."""
    state: Any = object.__getstate__(instance)
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    return {**(attributes or {}), **slots}


def _is_refitted(instance: Any) -> bool:
    if isinstance(instance, Aggregator) and type(instance).fit is Aggregator.fit:
        return instance.learns
    return hasattr(instance, "fit")


def _learned(instance: Any) -> list[str]:
    """The attributes that its next fit should not find there."""
    return list(filter(is_learned, _attributes(instance))) if _is_refitted(instance) else []


def _constructed(name: str, instance: Any, changes: Mapping[str, Any]) -> Any:
    """A new object of its class. As in scikit-learn, the constructor's arguments are kept under their own names."""
    arguments = dict(changes)
    for parameter in by_keyword(parameters_of(type(instance))):
        if parameter.name in changes:
            continue
        if not hasattr(instance, parameter.name):
            raise InputError(
                f"{name} does not keep its '{parameter.name}' under that name, so it cannot be made afresh. "
                "Give its class, or a functools.partial of its class."
            )
        arguments[parameter.name] = getattr(instance, parameter.name)
    return type(instance)(**deepcopy(arguments))


def unfitted_copy(name: str, instance: Any) -> Any:
    """An earlier fit may have seen the questions to be scored, so what it learned goes back to how it started."""
    copy = deepcopy(instance)
    learned = _learned(instance)
    if not learned:
        return copy
    at_the_start = _attributes(_constructed(name, instance, {}))
    for attribute in learned:
        if attribute in at_the_start:
            object.__setattr__(copy, attribute, at_the_start[attribute])
        else:
            object.__delattr__(copy, attribute)
    return copy


def changed_copy(name: str, instance: Any, changes: Mapping[str, Any]) -> Any:
    """The constructor runs again, since it may work other attributes out from the ones that change."""
    copy = _constructed(name, instance, changes)
    settled = {*_attributes(copy), *_learned(instance)}
    for attribute, value in _attributes(instance).items():
        is_cache = isinstance(getattr(type(instance), attribute, None), cached_property)
        set_by_the_user = attribute not in settled and not attribute.startswith("_") and not is_cache
        if set_by_the_user:
            object.__setattr__(copy, attribute, deepcopy(value))
    return copy
