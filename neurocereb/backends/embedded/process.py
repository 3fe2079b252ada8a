"""A whole circuit as one Lava Process. Its ports depend on the circuit, so its classes do too."""

from itertools import count
from typing import Any

import numpy as np

from neurocereb.authoring.spikes import Events
from neurocereb.backends.lava import stock
from neurocereb.backends.simulator import Simulator
from neurocereb.compiler.program import Program

_numbers = count()


class CircuitProcess(stock.AbstractProcess):
    """`inputs` holds an InPort for each input, and `outputs` an OutPort for each output."""

    def __init__(self, program: Program, seed: int | None) -> None:
        super().__init__(name=program.name, program=program, seed=seed)
        self.inputs = {name: stock.InPort(shape=(program.sizes[name],)) for name in program.inputs}
        self.outputs = {
            name: stock.OutPort(shape=(program.sizes[name],)) for name in program.outputs
        }
        for number, port in enumerate([*self.inputs.values(), *self.outputs.values()]):
            setattr(self, f"port_{number}", port)


class CircuitModel(stock.PyLoihiProcessModel):
    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.program: Program = proc_params["program"]
        self.simulator = Simulator(
            self.program, "native", list(self.program.outputs), proc_params["seed"]
        )

    def run_spk(self) -> None:
        program, received = self.program, [np.empty(0, np.int32)]
        for number, name in enumerate(program.inputs):
            spikes = getattr(self, f"port_{number}").recv()
            received.append(spikes if name in program.graded else spikes != 0)
        values = np.concatenate(received).astype(np.int32)
        fibres = np.flatnonzero(values).astype(np.int32)
        events = Events(np.full(len(fibres), self.simulator.step), fibres, values[fibres])
        fired = self.simulator.advance(1, events, {}).spikes
        for number, name in enumerate(program.outputs, len(program.inputs)):
            sent = np.zeros(program.sizes[name], np.int32)
            _, cells, carried = fired[name]
            sent[cells] = 1 if carried is None else carried
            getattr(self, f"port_{number}").send(sent)


def make_process(program: Program, seed: int | None) -> CircuitProcess:
    kinds = [stock.PyInPort] * len(program.inputs) + [stock.PyOutPort] * len(program.outputs)
    ports = {
        f"port_{n}": stock.LavaPyType(kind.VEC_DENSE, np.int32) for n, kind in enumerate(kinds)
    }
    name, here = f"Circuit{next(_numbers)}", {"__module__": __name__}
    process = type(name, (CircuitProcess,), here)
    model = stock.requires(stock.CPU)(type(f"{name}Model", (CircuitModel,), here | ports))
    model = stock.implements(proc=process, protocol=stock.LoihiProtocol)(model)
    model.__module__ = __name__
    globals()[model.__name__] = model  # Lava looks for a model in the module of its Process.
    return process(program, seed)
