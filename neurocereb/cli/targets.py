"""From TARGET on the command line to a Model or a Trial."""

import dataclasses
import importlib
import inspect
import json
import pkgutil
import sys
import traceback
import types
from abc import ABCMeta
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from neurocereb.authoring.circuit import Circuit
from neurocereb.backends.replay import Replay
from neurocereb.compiler.program import Program
from neurocereb.errors import FileError, InputError, NeurocerebError, unknown
from neurocereb.experiments.model import Model, Trial
from neurocereb.loops.loop import Loop

MODELS_PACKAGE = "neurocereb.models"


def model_names() -> list[str]:
    modules = pkgutil.iter_modules(importlib.import_module(MODELS_PACKAGE).__path__)
    return sorted(module.name.replace("_", "-") for module in modules)


def reference_model(name: str) -> type[Model]:
    if name not in model_names():
        raise InputError(f"{unknown('model', name, model_names())} A file ends in .py or .nir.")
    module = importlib.import_module(f"{MODELS_PACKAGE}.{name.replace('-', '_')}")
    model: type[Model] = _only_candidate(module, name)
    return model


def resolve(
    target: str, settings: Mapping[str, str], seed: int | None, options: Any
) -> Model | Trial:
    file, colon, member = target.rpartition(":")
    if not (colon and file.lower().endswith(".py")):
        file, member = target, ""
    if not file.lower().endswith(".nir") and any(each is not None for each in options):
        raise InputError("--dialect, --dt and --reset are for other frameworks' .nir files.")
    if file.lower().endswith(".py"):
        return _from_script(Path(file), member, settings, seed)
    if not file.lower().endswith(".nir"):
        model: Model = _call(reference_model(target), settings, seed)
        return model
    from neurocereb.interchange.nir_file import read

    _refuse_settings(settings, file)
    contents = read(file, options)
    return Trial(contents.circuit, contents.duration, contents.inputs)


@contextmanager
def blaming_user_code() -> Iterator[None]:
    """Report an exception raised in a user's own file as bad input, with its line."""
    try:
        yield
    except NeurocerebError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [(f.f_code.co_filename, n) for f, n in frames if f.f_globals.get("__target__")]
        if not lines:
            raise
        origin = f"{Path(lines[-1][0]).name}, line {lines[-1][1]}"
        raise InputError(f"{type(error).__name__}: {error}", origin) from None


def _from_script(
    path: Path, member: str, settings: Mapping[str, str], seed: int | None
) -> Model | Trial:
    module = _execute(path)
    if member and member not in vars(module):
        raise unknown(f"circuit in {path}", member, [k for k in vars(module) if k[0] != "_"])
    found = vars(module)[member] if member else _only_candidate(module, str(path))
    if callable(found):
        found = _call(found, settings, seed)
    else:
        _refuse_settings(settings, str(path))
    if isinstance(found, Loop):
        return Trial(found.program, vars(module).get("duration"), replay=found)
    if isinstance(found, Replay):
        return Trial(found.program, replay=found)
    if isinstance(found, Circuit | Program):
        inputs = vars(module).get("inputs")
        inputs = inputs if isinstance(inputs, Mapping) else {}
        return Trial(found, vars(module).get("duration"), inputs)
    if not isinstance(found, Model | Trial):
        raise InputError(f"{path}:{member} gives a {type(found).__name__}, not a Circuit.")
    return found


def _execute(path: Path) -> types.ModuleType:
    module = sys.modules["__target__"] = types.ModuleType("__target__")
    vars(module).update(__file__=str(path), __target__=True)
    try:
        code = compile(path.read_bytes(), path, "exec")
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from None
    except (SyntaxError, ValueError) as error:
        raise FileError(f"{path} is not valid Python: {error}.") from None
    sys.path.append(str(path.resolve().parent))
    exec(code, vars(module))
    return module


def _only_candidate(module: types.ModuleType, label: str) -> Any:
    members = vars(module)
    models = {
        key: value
        for key, value in members.items()
        if isinstance(value, ABCMeta)
        and issubclass(value, Model)
        and value.__module__ == module.__name__
    }
    trials = {key: value for key, value in members.items() if isinstance(value, Trial | Loop)}
    named = {key: value for key, value in members.items() if key == "circuit"}
    circuits = {key: value for key, value in members.items() if isinstance(value, Circuit)}
    candidates = models or trials or named or circuits
    if len(set(map(id, candidates.values()))) != 1:
        has = f"several circuits ({', '.join(candidates)})" if candidates else "no circuit"
        raise InputError(f"{label} has {has}. Name one, or a function for it, as {label}:NAME.")
    return next(iter(candidates.values()))


def _call(factory: Any, settings: Mapping[str, str], seed: int | None) -> Any:
    signature = inspect.signature(factory)
    arguments: dict[str, Any] = {}
    if seed is not None and "seed" in signature.parameters:
        arguments["seed"] = seed
    for key, text in settings.items():
        if key not in signature.parameters:
            raise unknown("parameter", key, signature.parameters)
        arguments[key] = _value(key, text, signature.parameters[key].default)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(f"{factory.__name__} is {error}. Give it with --set.") from None
    return factory(**arguments)


def _value(key: str, text: str, default: Any) -> Any:
    """`text` as the type of the parameter's default."""
    if isinstance(default, str):
        return text
    try:
        if type(default) in (int, float):
            return type(default)(text)
        return json.loads(text.lower() if isinstance(default, bool) else text)
    except ValueError:
        if default is None or default is inspect.Parameter.empty:
            return text
        raise InputError(f"--set {key}={text} must be a {type(default).__name__}.") from None


def _refuse_settings(settings: Mapping[str, str], label: str) -> None:
    if settings:
        raise InputError(f"--set needs a model or a function, but {label} is a finished circuit.")


def with_duration(model: Model, duration: float | None) -> Model:
    if duration is None:
        return model
    if "duration" not in {field.name for field in dataclasses.fields(model)}:
        raise InputError("This model's protocol sets its own duration. Change it with --set.")
    changes: dict[str, Any] = {"duration": duration}
    return dataclasses.replace(model, **changes)
