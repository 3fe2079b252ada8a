"""Lava's runtime, running the circuit in a NIR file. This lives in the worker process."""

import resource
import time
from pathlib import Path
from typing import Any

import numpy as np

from neurocereb.backends.lava import stock
from neurocereb.backends.lava.graph import LavaGraph
from neurocereb.backends.lava.hosting import Host, HostModel
from neurocereb.backends.lava.models import MODELS
from neurocereb.backends.lava.window import Window
from neurocereb.backends.protocol import Backend, Events, Layout, Probes, Recording, Report
from neurocereb.compiler.pipeline import compile
from neurocereb.interchange.nir_file import load

FILES_PER_PROCESS, FILES_PER_RUNTIME, FILES_SPARE = 14, 30, 64
MOST_PROCESSES = 128
"""Past this, starting Lava takes longer than most runs, whatever the limit on files."""
SLICE_SECONDS = 0.25


class LavaRuntime(Backend):
    def __init__(self, path: Path, probes: Probes) -> None:
        layout = Layout(compile(load(path)))
        self.window = Window(layout, probes)
        graph = LavaGraph(layout.program)
        for name, fibres in layout.program.inputs.items():
            graph.play(name, np.zeros((fibres.size, 1), int))
        for name, source in graph.sources.items():
            source.proc_params["spikes"] = self.window.spikes_of(name)
        for name, lif in (graph.populations | graph.relays).items():
            lif.proc_params["tap"] = self.window.tap(name)

        models: dict[Any, type]
        if _fits_open_files(graph):
            self.roots = graph.roots()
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

    def advance(self, start: int, n_steps: int, inputs: Events, report: Report) -> Recording:
        """Run in short slices, so that the supervisor can tell slow from stuck."""
        done, parts = 0, []
        while done < n_steps:
            count = min(self.slice_steps, n_steps - done, self.window.rows)
            steps, began = start + done + np.arange(count), time.perf_counter()
            self.window.load(steps, inputs)
            for root in self.roots:
                root.run(stock.RunSteps(count, blocking=False))
            for root in self.roots:
                root.wait()
            parts.append(self.window.read(steps))
            self.slice_steps = max(1, int(count * SLICE_SECONDS / (time.perf_counter() - began)))
            done += count
            report(done)
        return Recording.join(parts)


def _fits_open_files(graph: LavaGraph) -> bool:
    count = len(graph.processes)
    if count > MOST_PROCESSES:
        return False
    needed = FILES_PER_PROCESS * count + FILES_PER_RUNTIME * len(graph.roots()) + FILES_SPARE
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard != resource.RLIM_INFINITY and needed > hard:
        return False
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, needed), hard))
    return True
