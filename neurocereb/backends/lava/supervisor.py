"""Starting the Lava worker, waiting on it without ever hanging, and ending all that it started."""

import os
import signal
import subprocess
import sys
import time
import weakref
from contextlib import suppress
from multiprocessing.connection import Pipe, wait
from typing import Any

from neurocereb.backends.protocol import Report
from neurocereb.errors import BackendError

WORKER = "neurocereb.backends.lava.worker"
LOG_BYTES = 4000


class Supervisor:
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        # Numerical libraries would start threads in each of Lava's many processes.
        environment = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **os.environ}
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", WORKER, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                cwd=os.sep,
                env=environment,
            )
        self._log = b""
        self._end = weakref.finalize(self, _end_group, self._process)

    def ask(self, request: Any, patience: float, report: Report | None = None) -> Any:
        """Send a request and return its answer. Fail after `patience` seconds without a word."""
        try:
            self._connection.send(request)
            while True:
                kind, value = self._receive(patience)
                if kind == "done":
                    return value
                if report:
                    report(value)
        except (EOFError, ConnectionError):
            raise self._failure("Lava failed") from None

    def close(self) -> None:
        self._log += self._end() or b""
        self._connection.close()

    def _receive(self, patience: float) -> Any:
        output: Any = self._process.stdout
        # Counted in short waits, so that time spent suspended is not held against Lava.
        waited = 0.0
        while waited < patience:
            began = time.monotonic()
            ready = wait([self._connection, output], timeout=0.1)
            if self._connection in ready:
                return self._connection.recv()
            if output in ready:
                self._log = self._log[-LOG_BYTES:] + os.read(output.fileno(), 2**16)
            if self._process.poll() is not None:
                raise EOFError
            waited += min(time.monotonic() - began, 1)
        raise self._failure(f"Lava made no progress for {patience:.0f} s, and was stopped")

    def _failure(self, what: str) -> BackendError:
        self.close()
        lines = self._log.decode(errors="replace").splitlines()
        said = [line for line in lines if line.strip() and "resource_tracker" not in line]
        return BackendError(f"{what}: {said[-1]}" if said else f"{what}.")


def _end_group(process: "subprocess.Popen[bytes]") -> bytes:
    """End the worker's group, and return its last output. The pipe closes when all have gone."""
    for signals in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
        with suppress(ProcessLookupError, PermissionError):
            for each in signals:
                os.killpg(process.pid, each)
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=5)[0]
    return b""
