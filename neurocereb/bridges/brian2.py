"""A Brian2 Network as a Circuit."""

import sys
import warnings
from collections.abc import Mapping
from typing import Any

from neurocereb.authoring.circuit import Circuit
from neurocereb.authoring.imported import Imported
from neurocereb.errors import InputError, NeurocerebWarning
from neurocereb.peers.brian2 import import_brian2

RATE_TOLERANCE = 0.2


def from_brian2(
    network: Any,
    namespace: Mapping[str, Any] | None = None,
    *,
    approximate: bool = False,
    duration: float = 1.0,
) -> Circuit:
    """Linear LIF groups with their synapses and spike sources, in the state that they have now.

    Names in the equations are looked up in `namespace` or else where this is called, as
    `Network.run` does. With `approximate`, our cells are fitted to `duration` seconds of any other
    network, and `circuit.imported` lists what was dropped and compares the rates.
    """
    if not isinstance(network, import_brian2().Network):
        raise InputError(f"Expected a brian2.Network, not {type(network).__name__}.")
    from neurocereb.bridges.brian2_network import NetworkReader

    caller = sys._getframe(1)
    try:
        reader = NetworkReader(
            network, caller.f_globals | caller.f_locals if namespace is None else namespace
        )
    except KeyError as error:
        raise InputError(f"{error.args[0]} Pass it in namespace=.") from None
    shunts = [line for each in reader.cells.values() for line in each.shunts]
    if (shunts or reader.dropped) and not approximate:
        lines = "\n- ".join(
            ["These are not part of a linear LIF network:", *shunts, *reader.dropped]
        )
        raise InputError(f"{lines}\nPass approximate=True to fit our cells to it without them.")
    if not approximate:
        circuit = reader.circuit({})
        circuit.imported = Imported("Brian2", changes=reader.notes)
        return circuit
    from neurocereb.bridges.brian2_fitting import QUIET_RATE, fitted

    circuit, rates = fitted(network, reader, duration)
    changes = [f"Dropped, and fitted as a current: {each}." for each in shunts]
    changes += [*(f"Dropped: {each}." for each in reader.dropped), *reader.notes]
    circuit.imported = Imported("Brian2", changes=changes, rates=rates)
    if any(
        abs(ours - theirs) > RATE_TOLERANCE * theirs + QUIET_RATE for theirs, ours in rates.values()
    ):
        warnings.warn(f"The fit is poor. {circuit.imported}", NeurocerebWarning, stacklevel=2)
    return circuit
