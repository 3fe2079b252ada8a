"""Building stock Lava processes from a plan, and running them on a chip or its emulation.

This file is copied to a chip's host, so it imports only NumPy, and Lava when it is first needed.

A plan has `processes`, each a class's name and arguments; `links`, each a sender, a receiver and
its port; and `groups`, the inputs and populations, each made of one or more segments.
"""

import dataclasses
import importlib
import multiprocessing
from collections.abc import Callable, Iterable, Mapping
from pkgutil import resolve_name
from typing import Any
from unittest import mock

import numpy as np

Spec = dict[str, Any]
GRADED_BITS = 24
MODULES = {
    "LIF": "proc.lif.process",
    "ATRLIF": "proc.atrlif.process",
    "GradedVec": "proc.graded.process",
    "ProdNeuron": "proc.prodneuron.process",
    "Dense": "proc.dense.process",
    "LearningDense": "proc.dense.process",
    "Sparse": "proc.sparse.process",
    "DelaySparse": "proc.sparse.process",
    "Injector": "proc.io.injector",
    "PyLoihiInjectorModel": "proc.io.injector",
    "Extractor": "proc.io.extractor",
    "PyLoihiExtractorModel": "proc.io.extractor",
    "PyToNxAdapter": "proc.embedded_io.spike",
    "NxToPyAdapter": "proc.embedded_io.spike",
    "Loihi2FLearningRule": "magma.core.learning.learning_rule",
    "Loihi3FLearningRule": "magma.core.learning.learning_rule",
    "Loihi2HwCfg": "magma.core.run_configs",
    "Loihi2SimCfg": "magma.core.run_configs",
    "RunSteps": "magma.core.run_conditions",
    "SignMode": "utils.weightutils",
    "find_processes": "magma.compiler.compiler_graphs",
}
NO_EXTENSION = (
    "A chip needs Intel's extension to Lava, lava-loihi, and this Python has none. Intel gives it "
    "to members of its Neuromorphic Research Community, with access to a board."
)


def import_on_any_python() -> None:
    # Lava sets the start method to fork on import, which raises if one has been set.
    multiprocessing.set_start_method(None, force=True)
    importlib.import_module("scipy.sparse")  # It must not see the patch below.
    original = dataclasses.dataclass

    def dataclass(cls: Any = None, /, **options: Any) -> Any:
        # Python 3.11 refuses an unhashable default, and Lava uses this class as one.
        if getattr(cls, "__name__", "") == "ByteEncoder":
            options["unsafe_hash"] = True
        return original(cls, **options)

    with mock.patch.object(dataclasses, "dataclass", dataclass):
        importlib.import_module("lava.magma.compiler.var_model")
    importlib.import_module("lava.magma.runtime.runtime")


def lava(name: str) -> Any:
    return resolve_name(f"lava.{MODULES[name]}:{name}")


def build(spec: Spec, own_kinds: Mapping[str, Any] | None = None) -> Any:
    arguments = dict(spec)
    name = arguments.pop("kind")
    kind = (own_kinds or {}).get(name) or lava(name)
    if "size" in arguments:
        arguments["shape"] = (arguments.pop("size"),)
    if "sign_mode" in arguments:
        arguments["sign_mode"] = lava("SignMode")[arguments["sign_mode"]]
    if "learning_rule" in arguments:
        arguments["learning_rule"] = build(arguments["learning_rule"])
    return kind(**arguments)


def assemble(
    plan: Spec, own_kinds: Mapping[str, Any] | None = None
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The connected processes, and for each segment of an input, the ports that it must reach."""
    processes = {key: build(spec, own_kinds) for key, spec in plan["processes"].items()}
    inputs = (group for group in plan["groups"].values() if group["is_input"])
    inlets: dict[str, list[Any]] = {key: [] for group in inputs for key in group["segments"]}
    for sender, receiver, name in plan["links"]:
        port = getattr(processes[receiver], name)
        if sender in inlets:
            inlets[sender].append(port)
        else:
            processes[sender].out_ports.members[0].connect(port)
    return processes, inlets


def roots(processes: Iterable[Any]) -> list[Any]:
    """One process of each connected part. Lava runs only what is connected to its start."""
    found, seen = [], set()
    for process in processes:
        if process not in seen:
            found.append(process)
            seen.update(lava("find_processes")(process))
    return found


class Session:
    """A plan under Lava's runtime, which takes spikes in and gives them out step by step."""

    def __init__(self, plan: Spec, record: Iterable[str], on_chip: bool) -> None:
        self.plan, self.on_chip = plan, on_chip
        self.processes, inlets = assemble(plan)
        self._injectors = [
            (name, slice(*cells), self._injector(group, cells, inlets[key]))
            for name, group in plan["groups"].items()
            for key, cells in group["segments"].items()
            if inlets.get(key)
        ]
        self._extractors = {
            name: [self._extractor(name, key) for key in plan["groups"][name]["segments"]]
            for name in record
        }
        # Each also has an asynchronous model, which would not keep step with the others.
        models = {lava(kind): lava(f"PyLoihi{kind}Model") for kind in ("Injector", "Extractor")}
        config = lava("Loihi2HwCfg" if on_chip else "Loihi2SimCfg")
        self._roots = roots(self.processes.values())
        for root in self._roots:
            root.create_runtime(config(select_tag="fixed_pt", exception_proc_model_map=models))

    def run(
        self, n_steps: int, inputs: Mapping[str, Any], on_step: Callable[[int], Any] = int
    ) -> dict[str, tuple[Any, Any, Any]]:
        """Each input and each result is the steps, cells and values of spikes, from step 0."""
        for root in self._roots:
            root.run(lava("RunSteps")(n_steps, blocking=False))
        fired: dict[str, list[Any]] = {name: [] for name in self._extractors}
        for step in range(n_steps):
            for name, cells, injector in self._injectors:
                steps, senders, values = inputs[name]
                due, row = slice(*steps.searchsorted((step, step + 1))), np.zeros(cells.stop)
                own = senders[due] < cells.stop
                row[senders[due][own]] = values[due][own]
                injector.send(row[cells])
            for name, extractors in self._extractors.items():
                row = np.concatenate([each.receive() for each in extractors]).astype(np.int64)
                if self.on_chip:  # A graded spike comes back as 24 bits without a sign.
                    row = (row << 64 - GRADED_BITS) >> 64 - GRADED_BITS
                senders = np.flatnonzero(row)
                fired[name].append(np.stack([np.full(len(senders), step), senders, row[senders]]))
            on_step(step + 1)
        for root in self._roots:
            root.wait()
        return {name: tuple(np.hstack(own)) for name, own in fired.items()}

    def read(self, key: str, variable: str) -> Any:
        return getattr(self.processes[key], variable).get()

    def stop(self) -> None:
        for root in self._roots:
            root.stop()

    def _injector(self, group: Spec, cells: tuple[int, int], ports: list[Any]) -> Any:
        injector = lava("Injector")(shape=(cells[1] - cells[0],))
        self._bridged(injector.out_port, "PyToNxAdapter", group).connect(ports)
        return injector

    def _extractor(self, name: str, key: str) -> Any:
        port = self.processes[key].s_out
        extractor = lava("Extractor")(shape=port.shape)
        self._bridged(port, "NxToPyAdapter", self.plan["groups"][name]).connect(extractor.in_port)
        return extractor

    def _bridged(self, port: Any, kind: str, group: Spec) -> Any:
        """Spikes pass between the host and a chip through an adapter of Intel's extension."""
        if not self.on_chip:
            return port
        adapter = lava(kind)(shape=port.shape, num_message_bits=GRADED_BITS * group["graded"])
        port.connect(adapter.inp)
        return adapter.out
