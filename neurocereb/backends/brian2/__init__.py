"""Brian2 as a witness to the integers, and as the solver of the authored equations."""

from neurocereb.peers.brian2 import import_brian2

import_brian2()
