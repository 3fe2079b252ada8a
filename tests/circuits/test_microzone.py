import numpy as np
import pytest
from support import assert_same

import neurocereb as nc
from neurocereb.circuits import GranularLayer, Microzone, Nucleus, PurkinjeLayer, tuned_senses

# Around CbmSim's rates. It gives none for the interneurons, which must only be active.
RANGES = {
    "granule": (2, 5),
    "golgi": (7, 15),
    "purkinje": (47, 91),
    "nucleus": (11, 45),
    "nucleo_olivary": (11, 45),
    "olive": (0.7, 1.3),
    "basket": (5, 50),
    "stellate": (5, 50),
}


@pytest.mark.parametrize(
    "size", [1000, 7777, 60_000, pytest.param(1_000_000, marks=pytest.mark.long)]
)
def test_resting_rates_do_not_depend_on_the_size(size):
    zone = Microzone(size)
    with nc.Simulator(zone.build(seed=size)) as simulator:
        simulator.run(1.0, zone.rest)
        spikes = simulator.run(4.0, zone.rest).spikes
    for name, (low, high) in RANGES.items():
        assert low < spikes[name].rates.mean() < high, name


def test_granule_cells_have_four_or_five_nearby_mossy_fibres():
    circuit = Microzone(GranularLayer(4000, mossy=1000)).build()
    wiring = circuit.projections["mossy_to_granule"]
    assert set(np.bincount(wiring.targets)) == {4, 5}
    assert np.abs(wiring.sources - wiring.targets / 4).max() <= 64


def test_an_error_moves_its_own_output_in_its_own_direction():
    zone = Microzone(1000, outputs=3, push_pull=True)
    circuit = zone.build()
    zone.expose(circuit, [tuned_senses(circuit, 0, 1)], largest_error=1, scale=1, period=0.5)
    with nc.Controller(circuit) as controller:
        outputs = np.array([controller.step([0.5, 0.5, 0, -0.5]) for _ in range(12)])
    assert np.abs(outputs[0]).max() < 8
    up, still, down = outputs[-1]
    assert up > 25
    assert down < -25
    assert abs(still) < 8


def test_the_nucleus_feeds_back_to_granule_cells_only_if_asked():
    def granule_rate(feedback):
        zone = Microzone(1000, feedback=feedback)
        return nc.simulate(zone.build(), 2, zone.rest).spikes["granule"].rates.mean()

    assert granule_rate(1) > 1.3 * granule_rate(0)


def test_each_site_of_plasticity_can_be_switched_off():
    def sites(zone):
        return set(nc.compile(zone.build()).learning)

    cortex = {"granule_to_purkinje", "granule_to_stellate"}
    assert sites(Microzone(1000)) == cortex | {"mossy_to_nucleus", "mossy_to_nucleo_olivary"}
    assert sites(Microzone(1000, nucleus=Nucleus(rule=None))) == cortex
    fixed = PurkinjeLayer(rule=None, stellate_rule=None)
    assert sites(Microzone(1000, fixed, Nucleus(rule=None))) == set()


def test_a_zone_can_be_included_saved_and_loaded(tmp_path):
    zone, brain = Microzone(300), nc.Circuit("brain")
    brain.include("left", zone.build())
    inputs = {f"left.{name}": stimulus for name, stimulus in zone.rest.items()}
    nc.save(brain, tmp_path / "brain.nir")
    result = nc.simulate(brain, 1.5, inputs)
    assert len(result.spikes["left.olive"])
    assert_same(result, nc.simulate(nc.load(tmp_path / "brain.nir"), 1.5, inputs))


@pytest.mark.parametrize(
    ("zone", "message"),
    [
        (Microzone(0), "GranularLayer.size"),
        (Microzone(100, outputs=0), "Microzone.outputs"),
        (Microzone(100, PurkinjeLayer(size=0)), "PurkinjeLayer.size"),
        (Microzone(100, olive=nc.circuits.Olive(rate=0)), "Olive.rate"),
    ],
)
def test_a_bad_part_is_named(zone, message):
    with pytest.raises(nc.InputError, match=message):
        zone.build()
