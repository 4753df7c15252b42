"""Rules that both Python and numba can run, and loops that numba compiles once and keeps on disk.

A rule is a plain function of numbers, of lists or arrays, and of anything with named fields: an object in Python, or a
row of an array in a compiled loop. It makes no list of its own, so it changes one in place or fills one that it is
given. Numba is imported only when a loop first runs.
"""

import hashlib
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from simulator._utils.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])
# A list in Python, and a slice of an array in a compiled loop.
Vector = list[float] | Array

# Nothing is allocated, so numba's reference counting would only cost time, in compiling and in running.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "forceinline": True}
_loading = threading.Lock()
_unregistered: list[tuple[Callable[..., Any], dict[str, Any]]] = []


def rule(function: Function, **options: Any) -> Function:
    """Let compiled loops call this function, with any further options of numba's. To Python it stays as it is."""
    _unregistered.append((function, _OPTIONS | options))
    return function


def row_type(**fields: Any) -> np.dtype[Any]:
    """The type of an array's rows, whose fields Python too can read as attributes."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def row_like(example: Any) -> np.dtype[Any]:
    """The type of row that has a dataclass's fields."""
    values = {name: np.asarray(getattr(example, name)) for name in example.__dataclass_fields__}
    return row_type(**{name: (value.dtype, value.shape) for name, value in values.items()})


def with_room(array: Array, rows: int) -> Array:
    """The array if it has this many rows, or else a longer copy that ends in zeros."""
    if rows <= len(array):
        return array
    longer = np.zeros((2 * rows, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


@rule
def copy_into(target: Vector, source: Vector) -> None:
    for place in range(len(source)):
        target[place] = source[place]


@cache
def _fingerprint() -> str:
    """A hash of all the source that loops draw on. Numba alone would miss a change to a rule in another file."""
    here = Path(__file__)
    sources = sorted((here.parents[1] / "model").rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in [here, *sources])).hexdigest()[:12]


@cache
def _link_ndtri() -> None:
    """Let rules call SciPy's inverse of the normal distribution. Its address may not be stored with the code."""
    from llvmlite.binding import add_symbol
    from numba import extending, types
    from scipy.special import cython_special

    add_symbol("scipy_ndtri", extending.get_cython_function_address(cython_special.__name__, "ndtri"))
    linked: Any = types.ExternalFunction("scipy_ndtri", types.float64(types.float64, types.intc))
    extending.overload(cython_special.ndtri)(lambda chance: lambda chance: linked(chance, 0))


@cache
def _announce(is_kept: bool) -> None:
    later = "Later runs will reuse it." if is_kept else "To keep it for later runs, set NUMBA_CACHE_DIR to a folder."
    print(f"Compiling the model, which takes up to half a minute. {later}", file=sys.stderr)


class Compiled:
    """A function that runs as machine code. The first call loads that from disk, or else compiles and stores it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.dispatcher: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self.dispatcher is None:
            with _loading:
                self.dispatcher = self._loaded(arguments)
        return self.dispatcher(*arguments)

    def _loaded(self, arguments: tuple[Any, ...]) -> Any:
        import numba
        from filelock import FileLock
        from numba.core import event

        _link_ndtri()
        while _unregistered:
            function, options = _unregistered.pop()
            numba.extending.register_jitable(**options)(function)
        # Numba names its files after the function.
        self.function.__qualname__ = f"{self.function.__name__}_{_fingerprint()}"
        dispatcher = numba.njit(**_OPTIONS)(self.function)
        turn: AbstractContextManager[Any] = nullcontext()
        try:
            dispatcher.enable_caching()
            # Other processes wait here, and then load what this one has compiled.
            turn = FileLock(Path(dispatcher.stats.cache_path) / "compiling.lock", mode=0o666)
        except RuntimeError:
            pass  # Numba has found no folder to write in.

        class Announcer(event.Listener):
            def on_start(self, _: Any) -> None:
                _announce(is_kept=isinstance(turn, FileLock))

            def on_end(self, _: Any) -> None: ...

        with turn, event.install_listener("numba:compile", Announcer()):
            dispatcher.compile(tuple(map(numba.typeof, arguments)))
        dispatcher.disable_compile()
        return dispatcher
