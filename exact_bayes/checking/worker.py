"""Run a function in a child process that is killed when its time is up.

The child is a fresh interpreter that imports only this package, so it needs no `__main__` guard
and works from a REPL, a notebook or any thread. An idle child is kept for the next call, and ends
when its parent does.
"""

from __future__ import annotations

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")

MAX_MEMORY = 4 * 2**30
_MOST_IDLE = 2
_GRACE_SECONDS = 0.2  # for a child that has noticed its deadline to say what it tried
_idle: dict[int, list[subprocess.Popen[bytes]]] = {}  # by parent, as a fork must not share them


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={
            **os.environ,
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "OPENBLAS_NUM_THREADS": "1",  # each thread would reserve part of the memory limit
        },
    )


def _stop(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    with suppress(OSError), child:  # closes the pipes, and waits
        pass


@atexit.register
def _stop_idle() -> None:
    for child in _idle.pop(os.getpid(), []):
        _stop(child)


def _take() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        while (child := _idle.setdefault(os.getpid(), []).pop()).poll() is not None:
            _stop(child)
        return child
    return _start()


def run(
    function: Callable[..., Result], arguments: tuple[Any, ...], seconds: float
) -> Result | None:
    """Return `function(*arguments, seconds left)`, or None if time or memory ran out first."""
    request = pickle.dumps((function, arguments, time.time() + seconds))
    child, answered = _take(), False
    assert child.stdin and child.stdout
    timer = threading.Timer(seconds + _GRACE_SECONDS, child.kill)
    timer.daemon = True
    timer.start()
    try:
        child.stdin.write(request)
        child.stdin.flush()
        result, error = pickle.load(child.stdout)
        answered = True
    except (OSError, EOFError, pickle.UnpicklingError):
        return None
    finally:
        timer.cancel()
        timer.join()
        idle = _idle.setdefault(os.getpid(), [])
        if answered and len(idle) < _MOST_IDLE:
            idle.append(child)
        else:
            _stop(child)
    if error is not None:
        raise error
    return result


def serve() -> None:
    """Answer requests on standard input until it closes."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not mix with the replies
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # a lower limit is already in force
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, arguments, deadline = pickle.load(sys.stdin.buffer)
        seconds = max(0.0, deadline - time.time())
        faulthandler.dump_traceback_later(seconds + 5, exit=True)  # should the parent be gone
        reply: tuple[Any, Exception | None]
        try:
            reply = function(*arguments, seconds), None
        except MemoryError:
            return
        except Exception as error:
            reply = None, error
        replies.write(pickle.dumps(reply))
        replies.flush()
        faulthandler.cancel_dump_traceback_later()
