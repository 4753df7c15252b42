"""From a name, a function, a class or an instance to what makes fresh aggregators, one for each fold."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import fields, replace
from functools import partial
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from simulator import plugins
from simulator.aggregators.classifier import Classifier, is_estimator
from simulator.aggregators.contract import Aggregator, FromFunction
from simulator.aggregators.instances import by_keyword, changed_copy, parameters_of, unfitted_copy
from simulator.aggregators.registry import BUILT_IN, definition
from simulator.aggregators.saved import Saved
from simulator.aggregators.storage import load_aggregator
from simulator.errors import InputError, suggest
from simulator.sections import Reference

Factory = Callable[[], Any]
Parameters = Mapping[str, Any]


def _check_known(name: str, params: Parameters, known: list[str]) -> None:
    for param in params:
        if param not in known:
            raise InputError(f"{name} has no parameter '{param}'. {suggest(param, known)}")


def _check_names(name: str, params: Parameters, accepted: list[inspect.Parameter]) -> None:
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted):
        return
    _check_known(name, params, [parameter.name for parameter in accepted])


def _built_in(name: str, params: Parameters) -> Factory:
    kind = definition(name)
    fixed = BUILT_IN[name].fixed
    _check_names(name, params, [parameter for parameter in parameters_of(kind) if parameter.name not in fixed])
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
    further = parameters_of(function)[1:]
    is_object = not isinstance(function, partial) and not inspect.isroutine(function)
    of_the_object = by_keyword(parameters_of(type(function))) if is_object else []
    _check_names(name, params, further + of_the_object)

    changes = {each.name: params[each.name] for each in of_the_object if each.name in params}
    if changes:
        function = changed_copy(name, function, changes)
    arguments = {param: value for param, value in params.items() if param not in changes}
    given = {*arguments, *(function.keywords if isinstance(function, partial) else ())}
    unset = [each for each in by_keyword(further) if each.name not in given]
    columns = tuple(each.name for each in unset if each.default is each.empty)
    optional = tuple(each.name for each in unset if each.default is not each.empty)
    return lambda: FromFunction(deepcopy(partial(function, **arguments)), columns, optional)


def _from_class(name: str, constructor: Callable[..., Any], params: Parameters) -> Factory:
    _check_names(name, params, parameters_of(constructor))
    return lambda: deepcopy(partial(constructor, **params))()


def _from_instance(name: str, instance: Any, params: Parameters) -> Factory:
    if not params:
        return partial(unfitted_copy, name, instance)
    _check_names(name, params, parameters_of(type(instance)))
    return partial(changed_copy, name, instance, params)


def _from_classifier(name: str, classifier: Classifier, params: Parameters) -> Factory:
    """A parameter is the adapter's or else the estimator's."""
    own = [field.name for field in fields(classifier)]
    classifier = replace(classifier, **{param: value for param, value in params.items() if param in own})
    known = [*own, *classifier.estimator.get_params()]
    _check_known(name, params, known)
    classifier.estimator = deepcopy(classifier.estimator)
    classifier.estimator.set_params(**{param: value for param, value in params.items() if param not in own})
    return partial(deepcopy, classifier)


def _from_estimator_class(name: str, constructor: Callable[..., Any], params: Parameters) -> Factory:
    accepted = [each.name for each in parameters_of(constructor)]
    arguments = {param: value for param, value in params.items() if param in accepted}
    others = {param: value for param, value in params.items() if param not in accepted}
    try:
        estimator = constructor(**arguments)
    except TypeError as error:
        raise InputError(f"{name} cannot be made: {error}. Give an instance.") from error
    return _from_classifier(name, Classifier(estimator), others)


def _from_finished_fit(name: str, fit: Any, params: Parameters) -> Factory:
    if params:
        raise InputError(f"{name} is already fitted, so its '{min(params)}' cannot be set.")
    return partial(Saved, fit)


def _from_users(name: str, given: Any, params: Parameters) -> Factory:
    kind = given.func if isinstance(given, partial) else given
    if isinstance(kind, type):
        if is_estimator(kind):
            return _from_estimator_class(name, given, params)
        if not hasattr(kind, "predict"):
            raise InputError(f"{name} needs a predict method. Subclass simulator.Aggregator, or give an instance.")
        return _from_class(name, given, params)
    if "trained_on_" in getattr(given, "__dict__", ()):
        return _from_finished_fit(name, given, params)
    if isinstance(given, Classifier):
        return _from_classifier(name, given, params)
    if is_estimator(given):
        return _from_classifier(name, Classifier(given), params)
    if hasattr(given, "predict"):
        return _from_instance(name, given, params)
    if callable(given):
        return _from_function(name, given, params)
    raise InputError(f"{name} must be a function, or a class or an object with a predict method.")


def factory(reference: Reference, params: Parameters | None = None) -> Factory:
    """Check an aggregator and its parameters once, and return what makes fresh instances."""
    params = dict(params or {})
    name = reference.name if isinstance(reference, plugins.Supplied) else reference
    if isinstance(reference, str) and reference.endswith(".npz"):
        fit = load_aggregator(reference, params.pop("plugin", None))
        return _from_finished_fit(name, fit, params)
    if plugins.is_users(reference):
        return _from_users(name, definition(reference), params)
    return _built_in(name, params)


def create(name: str, **params: Any) -> Aggregator:
    return factory(name, params)()
