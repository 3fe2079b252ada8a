"""What every command shares: its two streams, its progress bar, and its exit status."""

import json
import math
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import typer
from rich.console import Console, RenderableType
from rich.progress import Progress, TaskID

from neurocereb.errors import BackendError, NeurocerebError

HOLDS, DOES_NOT_HOLD, BAD_INPUT, BACKEND_FAILED, INTERRUPTED = 0, 1, 2, 3, 130


class Terminal:
    """Results go to standard output, and all else to standard error."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.notes: list[str] = []
        self._out = Console(file=sys.stdout, markup=False, highlight=False, emoji=False)
        self._err = Console(file=sys.stderr, markup=False, highlight=False, emoji=False)
        self._bars = Progress(console=self._err, transient=True, disable=not self._err.is_terminal)
        self._tasks: dict[str, TaskID] = {}

    def say(self, note: str) -> None:
        self.notes.append(note)
        self._err.print(note, style="yellow", soft_wrap=True)

    def progress(self, label: str, done: int, total: int) -> None:
        if label not in self._tasks:
            self._bars.start()
            self._tasks[label] = self._bars.add_task(label)
        self._bars.update(self._tasks[label], completed=done, total=total)

    def finish(self, data: dict[str, Any], report: Iterable[RenderableType], status: int) -> None:
        self._stop_bars()
        if self.as_json:
            print(json.dumps(_finite(data | {"notes": self.notes})), file=self._out.file)
        else:
            for part in report:
                self._out.print(part, soft_wrap=hasattr(part, "plain"))
        raise typer.Exit(status)

    def fail(self, message: str, status: int) -> None:
        self._stop_bars()
        self._err.print(f"Error: {message}", style="red", soft_wrap=True)
        self.finish({"error": message}, [], status)

    def _stop_bars(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()


@contextmanager
def terminal(as_json: bool) -> Iterator[Terminal]:
    """Turn errors into one message and an exit status, and warnings into notes."""
    opened = Terminal(as_json)
    # A user's own file may print, which must not land in the JSON.
    with warnings.catch_warnings(), redirect_stdout(sys.stderr):
        warnings.showwarning = lambda message, *_, **__: opened.say(f"Warning: {message}")
        try:
            yield opened
        except BackendError as error:
            opened.fail(str(error), BACKEND_FAILED)
        except NeurocerebError as error:
            opened.fail(str(error), BAD_INPUT)
        except MemoryError:
            opened.fail("There is not enough memory for this circuit and duration.", BAD_INPUT)
        except KeyboardInterrupt:
            opened.fail("Interrupted.", INTERRUPTED)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
