"""Lava's runtime, running the circuit in a NIR file. This lives in the worker process."""

import resource
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.backends.lava import stock
from neurocereb.backends.lava.graph import LavaGraph
from neurocereb.backends.lava.hosting import Host, HostModel
from neurocereb.backends.lava.models import MODELS
from neurocereb.backends.lava.window import (
    FLAGS,
    LOADS,
    MUTED,
    PAUSED,
    RESETS,
    WEIGHT_EXP,
    SynapseTap,
    Window,
    shared,
)
from neurocereb.backends.protocol import Drive, Probes, Recording, Report
from neurocereb.compiler.pipeline import compile
from neurocereb.compiler.program import Block
from neurocereb.environment import count_from_environment
from neurocereb.interchange.nir_file import load
from neurocereb.peers.lava_graph import roots

FILES_PER_PROCESS, FILES_PER_RUNTIME, FILES_SPARE = 14, 30, 64
MOST_PROCESSES = 24
"""Past this, messages between processes take several times as long as the models' own work."""
SLICE_SECONDS = 0.25


class LavaRuntime:
    """The worker's side of each of the backend's methods."""

    def __init__(self, path: Path, probes: Probes) -> None:
        self.program = program = compile(load(path))
        self.window = Window(program, probes)
        graph = LavaGraph(program)
        for name, fibres in program.inputs.items():
            graph.play(name, np.zeros((fibres.size, 1), int))
        self._tap(graph)

        models: dict[Any, type]
        if _fits_open_files(graph):
            self.roots = roots(graph.processes)
            models = {process: MODELS[type(process)] for process in graph.processes}
        else:
            self.roots = [Host(graph.processes)]
            models = {self.roots[0]: HostModel}
        # Naming the model of each process stops Lava from executing files in search of one.
        config = stock.Loihi2SimCfg(select_tag="fixed_pt", exception_proc_model_map=models)
        for root in self.roots:
            # Processes move in lockstep, so Lava's 64 slots a channel would only fill /dev/shm.
            root.create_runtime(config, compile_config={"pypy_channel_size": 4})
        self.slice_steps = 1

    def advance(self, start: int, n_steps: int, drive: Drive, report: Report) -> Recording:
        """Run in short slices, so that the supervisor can tell slow from stuck."""
        done, parts = 0, []
        while done < n_steps:
            count = min(self.slice_steps, n_steps - done, self.window.rows)
            steps, began = start + done + np.arange(count), time.perf_counter()
            self.window.load(steps, drive, start)
            for root in self.roots:
                root.run(stock.RunSteps(count, blocking=False))
            for root in self.roots:
                root.wait()
            parts.append(self.window.read(steps))
            self.slice_steps = max(1, int(count * SLICE_SECONDS / (time.perf_counter() - began)))
            done += count
            report(done)
        return Recording.join(parts)

    def variables(self) -> list[dict[str, Array]]:
        found = []
        for part in self.program.plastic:
            found.append({key: np.zeros(part.block.size, np.int32) for key in part.variables})
            for tap in self._synapse_taps[part.block]:
                for key, values in tap.values.items():
                    found[-1][key][tap.tile.members] += values
        return found

    def reset(self) -> None:
        synapses = [tap for own in self._synapse_taps.values() for tap in own]
        for flags in [tap.flags for _, tap in self.window.cell_taps] + [
            tap.flags for tap in synapses
        ]:
            flags[RESETS] += 1

    def load_bias(self, population: str, mantissa: Array, exponent: Array) -> None:
        self.window.bias[population][:, 0], self.window.bias[population][:, 1] = mantissa, exponent
        for name, tap in self.window.cell_taps:
            tap.flags[LOADS] += name == population

    def load_weights(self, changes: Mapping[int, tuple[Array, int]]) -> None:
        """New mantissas and an exponent, by the number of the block. Plastic ones come last."""
        taps = list(self._synapse_taps.values())
        for number, (weights, exponent) in changes.items():
            for tap in taps[number]:
                tap.values["w"][:], tap.flags[WEIGHT_EXP] = tap.tile.own(weights), exponent
                tap.flags[LOADS] += 1

    def silence(self, population: str, silent: Array) -> None:
        self.window.silent[population][:] = silent

    def switch(self, part: int, learning: bool, transmitting: bool) -> None:
        for tap in self._synapse_taps[self.program.plastic[part].block]:
            tap.flags[PAUSED], tap.flags[MUTED] = not learning, not transmitting

    def _tap(self, graph: LavaGraph) -> None:
        program, window = self.program, self.window
        for key, source in graph.sources.items():
            name, cells = graph.segments[key]
            source.proc_params["tap"] = window.spikes[name][:, cells.start : cells.stop]
        for key, process in (graph.populations | graph.helpers).items():
            name, cells = graph.segments[key]
            process.proc_params["tap"] = window.tap_cells(name, cells, process)
            process.proc_params["driven"] = name in window.driven
        variables = {block: {"w": block.weights} for block in program.blocks}
        variables |= {part.block: part.variables for part in program.plastic}
        self._synapse_taps: dict[Block, list[SynapseTap]] = {block: [] for block in variables}
        for process, tile in graph.tiles.items():
            values = {key: shared(tile.members.shape, np.int16) for key in variables[tile.block]}
            for key, own in values.items():
                own[:] = tile.own(variables[tile.block][key])
            process.proc_params["tap"] = tap = SynapseTap(
                shared((len(FLAGS),), np.int64), tile, values
            )
            self._synapse_taps[tile.block].append(tap)


def _fits_open_files(graph: LavaGraph) -> bool:
    count = len(graph.processes)
    if count > count_from_environment("NEUROCEREB_LAVA_PROCESSES", MOST_PROCESSES):
        return False
    needed = (
        FILES_PER_PROCESS * count + FILES_PER_RUNTIME * len(roots(graph.processes)) + FILES_SPARE
    )
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY and needed > hard:
        return False
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, needed), hard))
    return True
