"""Users' objects as bytes, for workers that cannot import the notebook or the script that defined them."""

import dis
import io
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from simulator._utils.errors import InputError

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


def _imports_within(code: CodeType, names: dict[str, Any]) -> Iterator[ModuleType]:
    """Carry out the import statements in a function's body."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, statement in zip(steps, steps[1:], steps[2:], strict=False):
        if statement.opname == "IMPORT_NAME":
            with suppress(ImportError):
                yield __import__(statement.argval, names, None, members.argval, level.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _imports_within(constant, names)


def _users_modules_of(packages: set[str]) -> dict[str, ModuleType]:
    loaded = sorted(sys.modules.items())
    return {name: module for name, module in loaded if name.partition(".")[0] in packages and _is_users(name, module)}


class _RepeatablePickler(cloudpickle.Pickler):
    """The same code gives the same bytes in another process, so that a sweep can resume there."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.imported_packages: set[str] = set()

    def dump_imported(self) -> None:
        """Add the user's modules that functions import as they run, as loaded and as on disk.

        Loading stops before them. They are there so that an edit to one changes the bytes.
        """
        done: set[str] = set()
        while waiting := _users_modules_of(self.imported_packages - done):
            done |= self.imported_packages
            with _users_modules_by_value():
                self.dump([(module, Path(str(module.__file__)).read_bytes()) for module in waiting.values()])

    def reducer_override(self, value: Any) -> Any:
        recipe = super().reducer_override(value)
        if recipe is not NotImplemented and isinstance(value, FunctionType):
            for module in _imports_within(value.__code__, value.__globals__):
                self.imported_packages.add(module.__name__.partition(".")[0])
        if recipe is NotImplemented or recipe[0].__name__ != "_make_skeleton_class":
            return recipe
        rebuild, arguments, *state = recipe
        without_id = (*arguments[:_CLASS_ID], None, *arguments[_CLASS_ID + 1 :])
        return rebuild, without_id, *state


def pickled(value: Any, name: str) -> bytes:
    """The object with the code and the global values that it uses, but for installed libraries."""
    content = io.BytesIO()
    pickler = _RepeatablePickler(content)
    try:
        with _users_modules_by_value():
            pickler.dump(value)
        pickler.dump_imported()
    except Exception as error:
        raise InputError(
            f"{name} cannot be sent to workers or stored: {error}. Run it with workers=1 and without out."
        ) from error
    return content.getvalue()
