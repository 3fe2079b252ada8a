"""Many process models inside one Lava Process, for graphs with too many to run apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from neurocereb.arrays import Array
from neurocereb.backends.lava import stock
from neurocereb.backends.lava.models import MODELS


class Host(stock.AbstractProcess):
    """Steps `guests` in order. Each sender of spikes must come before its readers."""

    def __init__(self, guests: Sequence[Any]) -> None:
        super().__init__(guests=guests)


class _Outlet:
    """Stands in for an OutPort, and keeps what was sent last."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.sent: Array | None = None

    def send(self, data: Array) -> None:
        self.sent = data

    def value(self) -> Any:
        # A connection starts its step by sending this buffer, but runs after the cells here.
        buffer = getattr(self.model, "a_buff", None)
        if buffer is None:
            return self.sent
        return buffer if buffer.ndim == 1 else buffer[:, 0]


class _Inlet:
    """Stands in for an InPort, which sums what is connected to it."""

    def __init__(self, outlets: list[_Outlet], shape: tuple[int, ...]) -> None:
        self.outlets, self.shape = outlets, shape

    def recv(self) -> Array:
        total = np.zeros(self.shape, np.int32)
        for outlet in self.outlets:
            total += outlet.value()
        return total


@stock.implements(proc=Host, protocol=stock.LoihiProtocol)
@stock.requires(stock.CPU)
class HostModel(stock.PyLoihiProcessModel):
    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        models = {guest: _build(guest) for guest in proc_params["guests"]}
        outlets = {}
        for guest, model in models.items():
            for port in guest.out_ports:
                outlets[port] = _Outlet(model)
                setattr(model, port.name, outlets[port])
        for guest, model in models.items():
            for port in guest.in_ports:
                senders = [outlets[sender] for sender in port.get_src_ports()]
                setattr(model, port.name, _Inlet(senders, port.shape))
        self.models = list(models.values())

    def run_spk(self) -> None:
        for model in self.models:
            model.time_step = self.time_step
            model.catch_up()
        for model in self.models:
            model.run_spk()
        for model in self.models:
            if model.lrn_guard():
                model.run_lrn()


def _build(process: Any) -> Any:
    builder = stock.PyProcessBuilder(MODELS[type(process)], process.id, process.proc_params)
    builder.set_variables(
        [stock.VarInitializer(var.name, var.shape, var.init, var.id) for var in process.vars]
    )
    return builder.build()
