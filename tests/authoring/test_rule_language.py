import pytest
from support import one_synapse

import neurocereb as nc
from neurocereb.authoring.rule_language import Factor, Term, parse, write


def test_terms_are_read_as_lava_reads_them():
    assert parse("2^-1*x0 - 3 * 2^-5*y0*x1", "dw") == (
        Term("x0", 1, -1),
        Term("y0", -3, -5, (Factor("x1"),)),
    )
    assert parse("(-2)*12*u3*x0*(5 - y1)*sgn(w - 2*2^2)", "dw") == (
        Term("u3", 6, 2, (Factor("x0"), Factor("y1", -5), Factor("w", -8, True))),
    )
    terms = parse("-x0*y0*(t+3) + 4*u0*sgn(d)", "dw")
    assert parse(write(terms), "dw") == terms


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dw": "x0 + x1*y1"}, r"term 'x1\*y1' must have one of x0"),
        ({"dw": "x0*u0"}, r"term 'x0\*u0'"),
        ({"dw": "x0 - 9*y0"}, r"term '-9\*y0' has the coefficient -9"),
        ({"dt": "2^-8*x0"}, r"dt: the term '2\^-8\*x0'"),
        ({"dw": "0.5*x0"}, "has '0.5'"),
        ({"dw": "x0*x3"}, "has 'x3'"),
        ({"dw": "x0*(x1+y1)"}, r"has '\(x1\+y1\)'"),
        ({"dw": "x0*(-x1)"}, "lose the minus"),
        ({"dw": "x0*sgn(x1)"}, "sgn applies only"),
        ({"dw": "x0*w*w*w*w"}, "32-bit product"),
        ({"dw": "x0*"}, "has ''"),
        ({"dw": "x0*__import__('os').system('true')"}, "__import__"),
        ({"dw": "u0", "dt": "u1"}, "one u event"),
        ({}, "at least one of"),
        ({"dw": "x0", "t_epoch": 64}, "t_epoch = 64"),
        ({"dw": "x0", "x1_impulse": 200}, "x1_impulse = 200"),
    ],
)
def test_what_the_engine_cannot_express_is_refused(options, message):
    with pytest.raises(nc.InputError, match=f"pre_to_post.*{message}"):
        one_synapse(nc.LoihiLIF(0, 0, 1), 1, plasticity=nc.LoihiRule(**options))
