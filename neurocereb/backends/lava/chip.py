"""The `loihi2` backend: untouched Lava processes under Loihi2HwCfg. It has not run on silicon."""

from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from neurocereb.arrays import Array
from neurocereb.authoring.spikes import Events
from neurocereb.backends.lava.backend import LavaBackend
from neurocereb.backends.lava.blueprint import Blueprint
from neurocereb.backends.lava.processes import LAVA_NAMES
from neurocereb.backends.protocol import Drive, Probes, Recording, Report, fibre_spans
from neurocereb.compiler.features import require_chip_features
from neurocereb.compiler.pipeline import compile
from neurocereb.compiler.program import Program
from neurocereb.errors import BackendError, InputError
from neurocereb.interchange.nir_file import load
from neurocereb.peers.lava import has_chip_extension, import_lava
from neurocereb.peers.lava_graph import NO_EXTENSION, Session


class ChipBackend(LavaBackend):
    runtime = f"{__name__}:ChipRuntime"
    extra_seconds = 3600.0  # A board may have a queue.

    def __init__(self, program: Program, probes: Probes) -> None:
        require_chip_features(program)
        if probes.state:
            raise InputError("The loihi2 backend records spikes, but not u or v.")
        self.check_host()
        super().__init__(program, probes)

    def check_host(self) -> None:
        if not has_chip_extension():
            raise BackendError(
                f"{NO_EXTENSION} Use --backend lava for the emulation, or take the circuit to a "
                "chip's host with `neurocereb export --for lava`."
            )

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "The loihi2 backend takes no interventions. Load the changed circuit anew."
        )

    reset = load_bias = load_weights = silence = switch = _refuse


class ChipRuntime:
    """The worker's side."""

    on_chip = True

    def __init__(self, path: Path, probes: Probes) -> None:
        import_lava()
        self.program = compile(load(path))
        self.blueprint = Blueprint(self.program, for_chip=True)
        self.session = Session(self.blueprint.plan, probes.spikes, self.on_chip)
        self._has_run = False

    def advance(self, start: int, n_steps: int, drive: Drive, report: Report) -> Recording:
        inputs = {}
        for name, span in fibre_spans(self.program).items():
            steps, cells, values = drive.spikes.of(span)
            inputs[name] = steps - start, cells, np.ones(len(steps)) if values is None else values
        fired = self.session.run(n_steps, inputs, report)
        self._has_run = True
        spikes = {
            name: Events(
                steps + start,
                cells.astype(np.int32),
                values.astype(np.int32) if name in self.program.graded else None,
            )
            for name, (steps, cells, values) in fired.items()
        }
        return Recording(spikes, {}, None)

    def variables(self) -> list[dict[str, Array]]:
        found = []
        for part in self.program.plastic:
            size, learned = part.block.size, part.learner.rule and self._has_run
            found.append({k: np.full(size, v, np.int32) for k, v in part.variables.items()})
            for key, tile in self.blueprint.tiles.items():
                for name, values in (
                    found[-1].items() if learned and tile.block is part.block else ()
                ):
                    values[tile.members] = self.session.read(key, LAVA_NAMES[name])[tile.places]
        return found
