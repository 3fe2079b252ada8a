import pytest
from support import DATA, granular_layer, small_chip

import neurocereb as nc
from neurocereb.chips.profile import chip_names


@pytest.mark.parametrize("name", chip_names())
def test_every_figure_has_a_status_and_a_source(name):
    for key, figure in nc.load_chip(name).figures.items():
        assert figure.status in ("published", "estimated"), key
        assert len(figure.source.split()) > 3, key


def test_a_board_is_so_many_chips():
    cores = [nc.load_chip(name).cores for name in ("loihi1", "loihi2", "kapoho-point", "nahuku32")]
    assert cores == [128, 128, 1024, 4096]


def test_a_version_1_profile_needs_no_base():
    chip = nc.load_chip(DATA / "chip1.toml")
    assert (chip.name, chip.cores, chip.figures["core.cells"].source) == ("tiny", 6, "Its manual")
    report = nc.fit(granular_layer(), chip)
    assert (report.fits, report.cores) == (True, 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[core]\ninput_axon = 5", "'core.input_axon'. Did you mean 'core.input_axons'"),
        ("[cores]\ncells = 5", "Did you mean 'core'"),
        ("[mesh]\ncells = 5", "Did you mean 'core.cells'"),
        ("nme = 'x'", "Did you mean 'name'"),
        ("[core]\ncells = { valu = 5 }", "Did you mean 'value'"),
        ("[core]\ncells = { value = 5, status = 'publishd' }", "Did you mean 'published'"),
        ("[core]\ncells = 0", "core.cells is 0, but must be a whole number above 0"),
        ("[core]\ncells = true", "must be a whole number"),
        ("[core]\nlongest_delay = 65", "over 64"),
        ("[energy_pj]\nspike = nan", "must be a number"),
        ("[features]\nlearning = true", '"yes"'),
        ("[board]\nchips = 1_000_000", "above the limit"),
        ("version = 2", "version 2"),
        ("[core]\ncells = ", "line 3|end of document"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(nc.FileError, match=rf"small\.toml.*({message})"):
        nc.load_chip(small_chip(tmp_path, text))


def test_an_unknown_chip_names_the_nearest():
    with pytest.raises(nc.InputError, match="Did you mean 'loihi2'"):
        nc.fit(granular_layer(), "Loihi 2")
