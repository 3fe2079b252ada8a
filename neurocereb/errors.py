"""Errors and warnings. Each says what is wrong, where, and what to do."""

import difflib
import inspect
from collections.abc import Iterable, Sequence
from pathlib import Path


class NeurocerebError(Exception):
    """The base of every error that bad input can cause."""


class InputError(NeurocerebError, ValueError):
    """A circuit, stimulus or option is malformed."""

    def __init__(self, message: str, origin: str = "") -> None:
        super().__init__(located(message, origin))


class CompileError(NeurocerebError):
    """The chip cannot hold the circuit. `violations` lists every reason."""

    def __init__(self, violations: Sequence[str]) -> None:
        super().__init__(tuple(violations))
        self.violations = tuple(violations)

    def __str__(self) -> str:
        return "\n- ".join(["The chip cannot hold this circuit:", *self.violations])


class FileError(NeurocerebError):
    """A file cannot be read or written."""


class BackendError(NeurocerebError):
    """A backend could not start, or failed while it ran."""


class NeurocerebWarning(UserWarning):
    """The result stands, but the user should know how it came about."""


def located(message: str, origin: str) -> str:
    return f"{message}   ({origin})" if origin else message


def user_line() -> str:
    """The innermost line on the stack that is not neurocereb's own, as "file.py, line 12"."""
    frame = inspect.currentframe()
    ours = ("neurocereb", "contextlib")
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ours:
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}, line {frame.f_lineno}" if frame else ""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one."""
    known = list(known)
    if nearest := difflib.get_close_matches(str(name), known, n=1):
        hint = f"Did you mean {nearest[0]!r}?"
    elif known:
        hint = f"Choose from: {', '.join(known[:12])}{', ...' if len(known) > 12 else '.'}"
    else:
        hint = "There are none."
    return InputError(f"There is no {kind} named {name!r}. {hint}")
