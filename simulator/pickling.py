"""Users' objects as bytes, for workers that cannot import the notebook or the script that defined them."""

import io
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

import cloudpickle

from simulator.errors import InputError

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
# Where the arguments that rebuild a class have the random id that cloudpickle gives it.
_CLASS_ID = 4


def _is_users(name: str, module: object) -> bool:
    if not isinstance(module, ModuleType) or name.partition(".")[0] == "simulator":
        return False
    file = str(vars(module).get("__file__"))
    return module.__name__ == name and file.endswith(".py") and not file.startswith(_INSTALLED)


@contextmanager
def _users_modules_by_value() -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as registered:
        for name, module in list(sys.modules.items()):
            if name not in already and _is_users(name, module):
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


class _RepeatablePickler(cloudpickle.Pickler):
    """The same code gives the same bytes in another process, so that a sweep can resume there."""

    def reducer_override(self, value: Any) -> Any:
        recipe = super().reducer_override(value)
        if recipe is NotImplemented or recipe[0].__name__ != "_make_skeleton_class":
            return recipe
        rebuild, arguments, *state = recipe
        without_id = (*arguments[:_CLASS_ID], None, *arguments[_CLASS_ID + 1 :])
        return rebuild, without_id, *state


def pickled(value: Any, name: str) -> bytes:
    """The object with the code and the global values that it uses, but for installed libraries."""
    content = io.BytesIO()
    try:
        with _users_modules_by_value():
            _RepeatablePickler(content).dump(value)
    except Exception as error:
        raise InputError(
            f"{name} cannot be sent to workers or stored: {error}. Run it with workers=1 and without out."
        ) from error
    return content.getvalue()
