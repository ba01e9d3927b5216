"""Run a reader in a process of its own, since some libraries abort on a damaged file.

The process is a fresh interpreter: `fork` is unsafe beside threads, and `multiprocessing` would
run the user's script again, or refuse inside a worker.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from cogsig_infer.errors import CogsigError

Result = TypeVar("Result")

# The reader's packages are made without running their `__init__`, which loads Arrow and ONNX
# Runtime and would take longer than most reads.
_CHILD = """
import importlib.util as util, pickle, sys
sys.path[:], packages = pickle.load(sys.stdin.buffer)
for name in packages:
    sys.modules[name] = util.module_from_spec(util.find_spec(name))
from cogsig_infer.isolation import serve
serve()
"""
# Both reserve much memory that they never use, which would count towards the limit.
_LEAN = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}


def isolated(
    read: Callable[..., Result], *arguments: object, crash: str, most_bytes: int | None = None
) -> Result:
    """What `read(*arguments)` returns or raises. All three must pickle.

    Args:
        read: A function at the top of its module.
        arguments: What to call it with.
        crash: The message of the `CogsigError` that is raised if the process dies.
        most_bytes: The memory that it may take, on systems that can limit it.
    """
    parts = read.__module__.split(".")
    packages = [".".join(parts[:depth]) for depth in range(1, len(parts))]
    request = pickle.dumps((sys.path, packages)) + pickle.dumps((read, arguments, most_bytes))
    child = subprocess.run(
        [sys.executable, "-P", "-c", _CHILD],
        input=request,
        capture_output=True,
        env=os.environ | _LEAN,
    )
    if child.returncode:
        raise CogsigError(crash) from ChildProcessError(child.stderr.decode(errors="replace"))
    result, error = pickle.loads(child.stdout)
    if error:
        raise error
    return cast(Result, result)


def serve() -> None:
    """The child's side of `isolated`."""
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not mix with the answer.
    read, arguments, most_bytes = pickle.load(sys.stdin.buffer)
    with suppress(ImportError, ValueError, OSError):  # Windows, or a lower limit already.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if most_bytes:
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))
    outcome: tuple[Any, Exception | None]
    try:
        outcome = read(*arguments), None
    except (CogsigError, OSError, ImportError) as error:
        outcome = None, error
    with answer:
        pickle.dump(outcome, answer, pickle.HIGHEST_PROTOCOL)
