"""When and how kernels are compiled, and the array types that they take.

Compiling the kernels takes many seconds, and even loading Numba takes longer than a page of text
does. So a process runs its kernels as plain Python until their input adds up to `PYTHON_ITEMS`,
and from then on as compiled code, which Numba keeps in its cache.

Both ways must give the same bytes, and Python's arithmetic is not quite Numba's:

- Numba widens small integers to 64 bits, where NumPy lets two bytes add up to a byte. Write
  `int(data[at])` before a sum or a shift that may not fit.
- In Numba a float32 times a Python float is a float64, where NumPy gives a float32. Write
  `float(values[at])` where the two meet.
- NumPy has logarithms of its own. Those in `math` are the C library's, which Numba calls too.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Hashes = NDArray[np.uint64]
Ints = NDArray[np.int64]
Ints32 = NDArray[np.int32]
CodePoints = NDArray[np.uint32]

PYTHON_ITEMS = 400_000
"""How many items of arrays a process may give to kernels in Python: those of about 2,000 words,
which take as long as loading Numba and its cache does. A look-up table makes no work by its size,
so it is passed in a tuple or by name, where it is not counted."""

Function = TypeVar("Function", bound=Callable[..., Any])

_items_left = PYTHON_ITEMS
_unregistered: list[Callable[..., Any]] = []
"""The `inlined` functions that Numba does not know of yet."""
_loading = threading.RLock()
"""Held while Numba is imported, and while it loads a kernel. `fork` waits for it, or the child
would inherit those libraries' own locks from a thread that it does not have, and hang."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
    )


def always_compile() -> None:
    """From now on, run every kernel as compiled code, however small its input."""
    global _items_left
    _items_left = 0


def kernel(function: Function) -> Function:
    """A loop that Python calls. It is serial and releases the GIL, so threads and `fork` are safe.

    It may call `inlined` functions, but no other kernel.
    """
    in_python, compiled = _in_python(function), compiled_kernel(function)

    @wraps(function)
    def run(*arguments: object, **tables: object) -> object:
        global _items_left
        if _items_left > 0:
            _items_left -= sum(one.size for one in arguments if isinstance(one, np.ndarray))
        return (in_python if _items_left > 0 else compiled)(*arguments, **tables)

    return cast(Function, run)


def compiled_kernel(function: Function) -> Function:
    """A `kernel` that never runs as Python, where it would be too slow or would round otherwise."""
    compiled: Callable[..., object] | None = None

    @wraps(function)
    def run(*arguments: object, **tables: object) -> object:
        nonlocal compiled
        try:
            if compiled is not None:
                return compiled(*arguments, **tables)
            with _loading:  # Numba loads or compiles a kernel during its first call.
                loaded = compiled or _compile(function, cache=True)
                result, compiled = loaded(*arguments, **tables), loaded
                return result
        except MemoryError:
            raise
        except Exception:
            # If its cache is damaged or cannot be written, Numba may raise nearly anything. To
            # recompile a function that was never called only empties its cache, which the next
            # process then fills anew. This one does without.
            with _loading:
                with suppress(Exception):
                    _compile(function, cache=True).recompile()
                compiled = _compile(function, cache=False)
                return compiled(*arguments, **tables)

    return cast(Function, run)


def inlined(function: Function) -> Function:
    """A function that kernels call. It is compiled into them, and to Python it stays as it is."""
    _unregistered.append(function)
    return function


def _in_python(function: Callable[..., object]) -> Callable[..., object]:
    """As in compiled code, a hash overflows without a warning, and numbers come back as plain."""

    def plain(value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(plain, value))
        return value.item() if isinstance(value, np.generic) else value

    return np.errstate(all="ignore")(lambda *given, **named: plain(function(*given, **named)))


def _compile(function: Callable[..., object], cache: bool) -> Any:
    import numba.extending

    always_compile()  # Once Numba is loaded, Python has little left to save.
    register = numba.extending.register_jitable(forceinline=True, error_model="numpy")
    while _unregistered:
        register(_unregistered.pop())
    try:
        compiled = numba.njit(function, cache=cache, nogil=True, error_model="numpy")
    except RuntimeError:  # Numba found no folder in which it may write a cache.
        return _compile(function, cache=False)
    # With NUMBA_DISABLE_JIT=1, Numba hands the function back as it is.
    return _in_python(function) if compiled is function else compiled
