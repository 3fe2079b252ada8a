"""The arithmetic of Lava's learning engine.

The rule is a table of terms, which is interpreted for sixteen synapses at a time. So the cost of
interpreting is shared, and a new rule needs no compiling.
"""

from typing import Any

from neurocereb.authoring.rule_language import VARIABLES
from neurocereb.backends.native.lanes import (
    ALL,
    LANES,
    any_set,
    counting_from,
    gather,
    lane,
    larger,
    load,
    smaller,
    spread,
    store,
    where,
)
from neurocereb.backends.native.machine import inlined, int32s, lowest_bit
from neurocereb.backends.native.records import ON_CLOCK, ON_SOURCE, ON_TEACHER
from neurocereb.backends.native.traces import row_of

# A term in the table, which its factors follow.
VARIABLE, EVENT, MANTISSA, SHIFT, EXPONENT, LAST, N_FACTORS, TERM_SIZE = range(8)
KIND, INDEX, OFFSET, SIGN_ONLY, LIMIT, FACTOR_SIZE = range(6)
SYNAPSE, SOURCE_SPIKE, TEACHER_SPIKE, SOURCE_TRACE, TARGET_TRACE, NOTHING = range(6)
SUM_MIN, SUM_MAX = -32769, 32767
TAG_T = VARIABLES.index("t")


@inlined
def fetch(address: int, indices: Any) -> Any:
    """A gather that is one load where the indices are all the same, or consecutive."""
    first = lane(indices, 0)
    if not any_set(indices - first):
        return spread(int32s(address)[first])
    if not any_set(indices - counting_from(first)):
        return load(address, first)
    return gather(address, indices)


@inlined
def apply_rule(
    learner: Any,
    x: Any,
    y: Any,
    synapses: Any,
    sources: Any,
    targets: Any,
    wanted: int,
    clock: bool,
    chance: int,
) -> None:
    """New values wait in `results`, after the old, until every term has read the old ones.

    The tag t can be rounded to just below the sum's floor, from where Lava lifts it in the next
    epoch even if no term acts. Bit 1 of `sunk` notes that, and bit 0 then makes every term count.
    """
    x_when = fetch(x.when, sources) if x.n_spiked else spread(0)
    y_when = fetch(y.when, targets) if y.n_spiked else spread(0)
    due = ((x_when > 0) & wanted) << LANES * ON_SOURCE | (
        (y_when > 0) & wanted
    ) << LANES * ON_TEACHER
    due |= (wanted if clock else 0) << LANES * ON_CLOCK
    term, total, touched, pending, forced = learner.terms, spread(0), False, 0, learner.sunk & 1
    for _ in range(learner.n_terms):
        fields = int32s(term)
        variable, event = fields[VARIABLE], fields[EVENT]
        active = due >> LANES * event & ALL
        if active or forced:
            when = (
                x_when
                if event == ON_SOURCE
                else y_when
                if event == ON_TEACHER
                else spread(learner.epoch)
            )
            product = where(active, fields[MANTISSA], 0)
            for index in range(fields[N_FACTORS]):
                factor = int32s(term + 4 * (TERM_SIZE + FACTOR_SIZE * index))
                operand = _operand(
                    learner, x, y, factor, synapses, sources, targets, x_when, y_when, when
                )
                product = product * limited(operand, factor)
            if not touched:
                old = fetch(_variable(learner, variable), synapses)
                store(learner.results, 2 * LANES * variable, old)
                total, touched = old << 7, True
            total = clipped(total + change_of(product, fields), SUM_MIN, SUM_MAX)
        if fields[LAST] and touched:
            limits = int32s(learner.limits + 8 * variable)
            rounded = clipped((total + (127 - chance)) >> 7, limits[0], limits[1])
            store(learner.results, 2 * LANES * variable + LANES, rounded)
            if variable == TAG_T and (rounded << 7 < SUM_MIN) & wanted:
                learner.sunk |= 2
            pending, touched = pending | 1 << variable, False
        term = next_term(term)
    while pending:
        _write_back(learner, lowest_bit(pending), synapses, wanted)
        pending &= pending - 1


@inlined
def change_of(product: Any, fields: Any) -> Any:
    return clipped((product >> fields[SHIFT]) << fields[EXPONENT], SUM_MIN, SUM_MAX)


@inlined
def next_term(term: int) -> int:
    return term + 4 * (TERM_SIZE + FACTOR_SIZE * int32s(term)[N_FACTORS])


@inlined
def _write_back(learner: Any, variable: int, synapses: Any, wanted: int) -> None:
    values, results = _variable(learner, variable), learner.results + 8 * LANES * variable
    old, new, first = load(results, 0), load(results, LANES), lane(synapses, 0)
    if not any_set(synapses - counting_from(first)):
        store(values, first, where(wanted, new, old))
        return
    changed = (new != old) & wanted
    while changed:
        place = lowest_bit(changed)
        int32s(values)[lane(synapses, place)] = int32s(results)[LANES + place]
        changed &= changed - 1


@inlined
def _operand(
    learner: Any,
    x: Any,
    y: Any,
    factor: Any,
    synapses: Any,
    sources: Any,
    targets: Any,
    x_when: Any,
    y_when: Any,
    when: Any,
) -> Any:
    """A trace is read as it was in the step of the term's event."""
    kind, index, epoch = factor[KIND], factor[INDEX], learner.epoch
    if kind == NOTHING:
        return spread(0)
    if kind == SOURCE_SPIKE:
        return smaller(x_when, 1)
    if kind == TEACHER_SPIKE:
        return smaller(y_when, 1)
    if kind == SYNAPSE:
        address, places = _variable(learner, index), synapses
    else:
        side, places = (x, sources) if kind == SOURCE_TRACE else (y, targets)
        address = row_of(side, index, 0, epoch)
        if epoch > 1:
            places = places + larger(when - 1, 0) * side.width
    return fetch(address, places)


@inlined
def limited(operand: Any, factor: Any) -> Any:
    value = operand + factor[OFFSET]
    if factor[SIGN_ONLY]:
        return clipped(value, -1, 1)
    return clipped(value, -factor[LIMIT], factor[LIMIT] - 1)


@inlined
def _variable(learner: Any, index: int) -> int:
    return learner.variables + 4 * learner.n_padded * index


@inlined
def clipped(values: Any, low: int, high: int) -> Any:
    return smaller(larger(values, low), high)
