"""The subprocess that runs Lava, as the leader of its own process group.

Lava hangs when one of its processes fails, so any failure here ends the whole group. Python's
resource tracker ignores that signal, and removes the shared memory once the others are gone.
"""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from pkgutil import resolve_name
from typing import Any, NoReturn


def main(connection: Connection) -> None:
    # One tracker must see every segment, so it starts before anything forks.
    resource_tracker.ensure_running()
    # Lava's threads wake each other all the time. It is a quarter faster if they do not preempt.
    with suppress(AttributeError, OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    threading.Thread(target=_end_with_parent, daemon=True).start()

    def send(kind: str, value: Any) -> None:
        connection.send((kind, value))

    kind, *circuit = connection.recv()
    runtime = resolve_name(kind)(*circuit)
    threading.Thread(target=_end_with_any_child, daemon=True).start()
    send("done", None)
    while True:
        method, arguments = connection.recv()
        if method == "advance":
            arguments = (*arguments, partial(send, "progress"))
        send("done", getattr(runtime, method)(*arguments))


def _end_with_parent() -> None:
    os.read(0, 1)  # The parent never writes here, so this returns when it has gone.
    _end_group("")


def _end_with_any_child() -> None:
    children: dict[Any, Any] = {each.sentinel: each for each in multiprocessing.active_children()}
    child = children[wait(list(children))[0]]
    failure = getattr(child, "exception", None)
    _end_group(failure[1] if failure else f"Lava's process {child.pid} ended unexpectedly.")


def _end_group(reason: str) -> NoReturn:
    try:
        print(reason, file=sys.stderr, flush=True)
    finally:
        os.killpg(0, signal.SIGTERM)
        os._exit(1)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        main(Connection(int(sys.argv[1])))
    except BaseException:
        _end_group(traceback.format_exc())
