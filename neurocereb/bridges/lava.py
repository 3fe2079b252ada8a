"""A graph of Lava's stock fixed-point processes as a Circuit with the same spikes."""

from dataclasses import fields
from math import prod
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from neurocereb.arrays import Array, compact
from neurocereb.authoring.cells import ATRLIF, FRACTIONS, Cell, Graded, LoihiLIF, Product, is_graded
from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.imported import Imported, to_name
from neurocereb.authoring.loihi_rule import LoihiRule
from neurocereb.authoring.patterns import AllToAll
from neurocereb.authoring.stimuli import Repeating
from neurocereb.compiler.learners import sign_of
from neurocereb.compiler.segments import SEGMENT
from neurocereb.errors import InputError
from neurocereb.peers.lava import import_lava
from neurocereb.peers.lava_graph import lava

CELLS = {"LIF": LoihiLIF, "ATRLIF": ATRLIF, "GradedVec": Graded, "ProdNeuron": Product}
CONNECTIONS = ("Dense", "Sparse", "DelayDense", "DelaySparse", "LearningDense")
SOURCES = ("source.RingBuffer", "injector.Injector")
OBSERVERS = ("sink.RingBuffer", "sink.Read", "extractor.Extractor", "Monitor")


def from_lava(process: Any, dt: float = 1e-3) -> Circuit:
    """All that is connected to `process`, in its initial state, as `select_tag="fixed_pt"` runs it.

    Groups keep their processes' names. A RingBuffer becomes an input that has its data as its
    stimulus, and a connection that nothing feeds gets an input named like "dense_in".
    """
    import_lava()
    if not hasattr(process, "in_ports"):
        raise InputError(f"Expected a Lava process, not {type(process).__name__}.")
    processes = sorted(lava("find_processes")(process), key=lambda each: each.id)
    for each in processes:
        if _kind(each) not in (*CELLS, *CONNECTIONS, *SOURCES, *OBSERVERS):
            known = ", ".join([*CELLS, *CONNECTIONS])
            raise InputError(
                f"{each.name} is a {type(each).__name__}. These are supported: {known}."
            )
    circuit, groups = Circuit("lava", dt), dict[Any, Any]()
    for each in processes:
        if _kind(each) in (*CELLS, *SOURCES):
            groups[each] = _group(circuit, each)
    for each in processes:
        if _kind(each) in CONNECTIONS:
            _connect(circuit, each, groups)
    watched = [groups[p] for p in processes if _kind(p) in CELLS and _readers(p, OBSERVERS)]
    circuit.output(*watched or circuit.populations)
    circuit.imported = Imported("Lava", stepped=True)
    return circuit


def _kind(process: Any) -> str | None:
    """The name of a stock class. A subclass may compute anything, so it has none."""
    package, _, module = type(process).__module__.rpartition(".")
    if not package.startswith("lava.proc."):
        return None
    return (
        f"{module}.{type(process).__name__}" if package.endswith(".io") else type(process).__name__
    )


def _readers(process: Any, kinds: Any) -> list[Any]:
    ports = (each for port in process.out_ports for each in port.get_dst_ports())
    return [port.process for port in ports if _kind(port.process) in kinds]


def _senders(port: Any) -> list[Any]:
    for each in port.get_incoming_virtual_ports()[1]:
        if type(each).__name__ != "ReshapePort":
            raise InputError(f"{port.process.name} is fed through a {type(each).__name__}.")
    return [each.process for each in port.get_src_ports()]


def _free_name(circuit: Circuit, text: str) -> str:
    return to_name(text, [member.name for member in circuit.members()])


def _group(circuit: Circuit, process: Any) -> Any:
    name, size = _free_name(circuit, process.name), prod(process.out_ports.members[0].shape)
    if _kind(process) in CELLS:
        for sender in (each for port in process.in_ports for each in _senders(port)):
            if _kind(sender) not in CONNECTIONS:
                raise InputError(
                    f"{sender.name} feeds {process.name} directly. Put a Dense between."
                )
        return circuit.population(name, size, _cell(process))
    graded = any(each.num_message_bits.init for each in _readers(process, CONNECTIONS))
    if hasattr(process, "data"):
        data = np.asarray(process.data.init).reshape(size, -1).T.astype(np.int32)
        graded = graded and not np.isin(data, (0, 1)).all()
        circuit.stimuli[name] = Repeating(data if graded else data != 0)
    return circuit.input(name, size, graded=graded)


def _cell(process: Any) -> Cell:
    kind, shape = CELLS[type(process).__name__], process.s_out.shape
    names = {"u_init": "i" if kind is ATRLIF else "u", "v_init": "v"}
    values: dict[str, Any] = {}
    for key in (each.name for each in fields(kind)):
        own = np.asarray(getattr(process, names.get(key, key)).init)
        # Lava casts what it keeps for each cell to integers, and takes the rest as it is.
        own = own.astype(np.int64) if key.startswith("bias") or key in names else own
        values[key] = compact(np.broadcast_to(own, shape).ravel())
    if "bias_exp" in values:
        values["bias_mant"] = values["bias_mant"] >> np.maximum(-values["bias_exp"], 0)
        values["bias_exp"] = np.maximum(values["bias_exp"], 0)
    if kind is ATRLIF and np.any(process.r.init):
        raise InputError(f"{process.name}.r must start at 0.")
    return kind(**{key: float(own) if key in FRACTIONS else own for key, own in values.items()})


def _connect(circuit: Circuit, process: Any, groups: dict[Any, Any]) -> None:
    senders, bits = _senders(process.s_in), process.num_message_bits.init
    if len(senders) > 1 or (senders and senders[0] not in groups):
        raise InputError(f"{process.name} must be fed by one process that sends spikes.")
    if not senders:
        name = _free_name(circuit, f"{process.name}_in")
        groups[process] = circuit.input(name, prod(process.s_in.shape), graded=bool(bits))
    source = groups[senders[0] if senders else process]
    if is_graded(source) and not bits:
        raise InputError(f"{process.name} takes graded spikes as binary. Set num_message_bits.")
    weights, exponent = _mantissas(process), process.proc_params.get("weight_exp", 0)
    options = (
        _learning(process, weights, exponent, groups) if _kind(process) == CONNECTIONS[-1] else {}
    )
    if not options and (weights.data * 2.0**exponent % 1).any():
        raise InputError(
            f"{process.name} has weight_exp = {exponent}, which rounds its sums in a way that only "
            "plastic synapses can here. Scale its weights and its target's vth to use 0."
        )
    if hasattr(process, "delays"):
        weights, options["delay"] = _delayed(process, weights, circuit.dt)
    for port in process.a_out.get_dst_ports():
        if _kind(port.process) in CELLS:
            factor = int(port.name[-1]) - 1 if _kind(port.process) == "ProdNeuron" else None
            name, target = _free_name(circuit, process.name), groups[port.process]
            circuit.connect(
                source, target, weights * 2.0**exponent, factor=factor, name=name, **options
            )


def _mantissas(process: Any) -> csr_array:
    """The weights as Lava's model leaves them, which clips them and drops low bits unasked."""
    from lava.utils import weightutils

    weights = csr_array(process.weights.init).astype(np.int32)
    if weights.nnz:
        mode = process.proc_params.get("sign_mode") or weightutils.determine_sign_mode(weights.data)
        clipped = weightutils.clip_weights(weights.data, mode, num_bits=8)
        bits = process.proc_params.get("num_weight_bits", 8)
        weights.data = weightutils.truncate_weights(clipped, mode, bits)
    return weights


def _delayed(process: Any, weights: csr_array, dt: float) -> tuple[csr_array, csr_array]:
    """Lava counts a delay from the step after the spike, and drops those beyond max_delay."""
    pairs, given = weights.tocoo(), process.delays.init
    lags: Array = (
        np.full(pairs.nnz, given) if np.ndim(given) == 0 else csr_array(given)[pairs.row, pairs.col]
    )
    kept, places = lags < process.a_buff.shape[1], (pairs.row, pairs.col)
    return (
        csr_array((pairs.data * kept, places), weights.shape),
        csr_array(((lags + 1) * dt, places), weights.shape),
    )


def _learning(
    process: Any, weights: csr_array, exponent: int, groups: dict[Any, Any]
) -> dict[str, Any]:
    rule, mode = process.proc_params["learning_rule"], process.proc_params.get("sign_mode")
    teachers, sign = _senders(process.s_in_bap), sign_of(weights.data)
    problems = {
        "a rule with a third factor": "3F" in "".join(each.__name__ for each in type(rule).__mro__),
        "other than one process that feeds s_in_bap": len(teachers) != 1
        or teachers[0] not in groups,
        "a sign_mode other than that of its initial weights": (
            not mode or {"EXCITATORY": 1, "INHIBITORY": -1}.get(mode.name, 0) != sign
        ),
        "fewer than 8 bits in a weight": process.proc_params.get("num_weight_bits", 8) != 8,
        f"a negative weight_exp and over {SEGMENT} sources": exponent < 0
        and weights.shape[1] > SEGMENT,
    }
    if found := [what for what, holds in problems.items() if holds]:
        raise InputError(f"{process.name} has {found[0]}, which cannot be converted.")
    texts = {key: getattr(rule, f"{key}_str") for key in ("dw", "dd", "dt")}
    keys = (
        each.name for each in fields(LoihiRule) if each.name not in (*texts, "weight_exp", "w_max")
    )
    ours = LoihiRule(**texts, **{key: getattr(rule, key) for key in keys}, weight_exp=exponent)
    tags = {"t": process.tag_1.init, "d": process.tag_2.init}
    used = {key: own for key, own in tags.items() if key in ours.names and own is not None}
    return {"plasticity": ours, "teacher": groups[teachers[0]], "pattern": AllToAll(), "tags": used}
