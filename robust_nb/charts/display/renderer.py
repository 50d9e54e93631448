"""Runs vl-convert in a process of its own.

Its JavaScript engine reserves gigabytes of address space, and aborts its process if it cannot, as
under ``ulimit -v``. That process must not be the user's kernel.
"""

import atexit
import os
import pickle
import sys
import threading
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

# The child's program. It ends when its input closes, so it cannot outlive the kernel, and it
# ignores interrupts, which are meant for the kernel.
_SERVE = """
import pickle, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = pickle.load(sys.stdin.buffer)
import vl_convert
while True:
    name, subject, options = pickle.load(sys.stdin.buffer)
    try:
        answer = getattr(vl_convert, name)(subject, **options)
    except Exception as error:
        answer = ValueError(str(error))
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.buffer.flush()
"""

_lock = threading.Lock()
# Renderers by the id of the process that started them: a forked child must not use its parent's.
_running: dict[int, Any] = {}


class RendererError(RuntimeError):
    """The renderer's process ended without an answer."""


def convert(name: str, subject: Any, **options: Any) -> Any:
    """Call the function `name` of vl-convert. The process stays, since it is slow to start."""
    with _lock:
        try:
            process = _process()
            process.stdin.write(pickle.dumps((name, subject, options)))
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            stop()
            raise RendererError(
                "The renderer, vl-convert, could not run. It needs more address space than a "
                "limit such as `ulimit -v` allows, and the right to start a process."
            ) from error
        except BaseException:
            # After an interrupt, the next call would read this call's answer.
            stop()
            raise
    if isinstance(answer, ValueError):
        raise answer
    return answer


@atexit.register
def stop() -> None:
    """End the process. The next conversion starts another."""
    if process := _running.pop(os.getpid(), None):
        with suppress(OSError), process:
            process.kill()


def _process() -> Any:
    process: Any = _running.get(os.getpid())
    if process is None or process.poll() is not None:
        stop()
        # -P keeps the user's own files, such as a signal.py, from standing in for its imports.
        command = [sys.executable, "-P", "-c", _SERVE]
        process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        _running[os.getpid()] = process
        process.stdin.write(pickle.dumps(sys.path))
    return process
