"""The `lava` backend. The worker is given a NIR file, and never the Program in memory."""

import tempfile
from pathlib import Path

from neurocereb.backends.lava.supervisor import Supervisor
from neurocereb.backends.protocol import Backend, Events, Layout, Probes, Recording, Report
from neurocereb.interchange.nir_file import save
from neurocereb.peers.lava import provide

START_PATIENCE, RUN_PATIENCE = 120.0, 20.0
PATIENCE_PER_ELEMENT = 2e-5
"""Seconds to add for each cell and synapse, since one step of a large circuit is slow."""


class LavaBackend(Backend):
    def __init__(self, layout: Layout, probes: Probes) -> None:
        provide()
        elements = layout.size + sum(block.size for block in layout.program.blocks)
        self._extra_patience = PATIENCE_PER_ELEMENT * elements
        self._worker = Supervisor()
        try:
            with tempfile.TemporaryDirectory(prefix="neurocereb-") as folder:
                path = Path(folder, "circuit.nir")
                save(layout.program, path)
                self._worker.ask((path, probes), START_PATIENCE + self._extra_patience)
        except BaseException:
            self.close()
            raise

    def advance(self, start: int, n_steps: int, inputs: Events, report: Report) -> Recording:
        request = "advance", (start, n_steps, inputs)
        recording: Recording = self._worker.ask(
            request, RUN_PATIENCE + self._extra_patience, report
        )
        return recording

    def close(self) -> None:
        self._worker.close()
