"""The `lava` backend. The worker is given a NIR file, and never the Program in memory."""

import tempfile
from pathlib import Path
from typing import Any

from neurocereb.arrays import Array
from neurocereb.backends.lava.supervisor import Supervisor
from neurocereb.backends.protocol import Backend, Drive, Probes, Recording, Report
from neurocereb.compiler.program import Program
from neurocereb.interchange.nir_file import save
from neurocereb.peers.lava import provide

START_PATIENCE, RUN_PATIENCE = 120.0, 20.0
PATIENCE_PER_ELEMENT = 2e-5
"""Seconds to add for each cell and synapse, since one step of a large circuit is slow."""


class LavaBackend(Backend):
    runtime = "neurocereb.backends.lava.runtime:LavaRuntime"
    extra_seconds = 0.0

    def __init__(self, program: Program, probes: Probes) -> None:
        provide()
        self.program = program
        elements = sum(program.sizes.values()) + sum(block.size for block in program.blocks)
        elements += sum(
            program.sizes[p.block.source] * program.sizes[p.block.target] for p in program.plastic
        )
        self._extra_patience = self.extra_seconds + PATIENCE_PER_ELEMENT * elements
        self._worker = Supervisor()
        try:
            with tempfile.TemporaryDirectory(prefix="neurocereb-") as folder:
                path = Path(folder, "circuit.nir")
                save(program, path)
                self._worker.ask(
                    (self.runtime, path, probes), START_PATIENCE + self._extra_patience
                )
        except BaseException:
            self.close()
            raise

    def advance(self, start: int, n_steps: int, drive: Drive, report: Report) -> Recording:
        return self._call("advance", start, n_steps, drive, report=report)

    def variables(self) -> list[dict[str, Array]]:
        return self._call("variables")

    def reset(self) -> None:
        self._call("reset")

    def load_bias(self, program: Program, population: str) -> None:
        cell = program.populations[population].cell
        self._call("load_bias", population, cell.bias_mant, cell.bias_exp)

    def load_weights(self, program: Program, projection: str) -> None:
        blocks = enumerate([*program.blocks, *(part.block for part in program.plastic)])
        self._call(
            "load_weights",
            {n: (b.weights, b.weight_exp) for n, b in blocks if b.projection == projection},
        )

    def silence(self, population: str, silent: Array) -> None:
        self._call("silence", population, silent)

    def switch(self, part: int, learning: bool, transmitting: bool) -> None:
        self._call("switch", part, learning, transmitting)

    def close(self) -> None:
        self._worker.close()

    def _call(self, method: str, *arguments: Any, report: Report | None = None) -> Any:
        return self._worker.ask((method, arguments), RUN_PATIENCE + self._extra_patience, report)
