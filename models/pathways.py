"""The positive pathway learns what is usually done, and the negative one what must not be.

The host shows cases and gives instructions. In a sequence it also moves the limb.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from neurocereb import circuits
from neurocereb.experiments import Array, Bench, Experiment, Log, Metric, Outcome, Session, Trials

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLOCK, TEST, BAYES_SENSES = 50, 2000, 20
CAUSES, SENSES_PER_CAUSE, LIKELY = 4, 4, 3 / 16
MOVES, TAUGHT_PACE, MOVING_TICKS = 5, 16, 4
FOUR_SENSES = np.array(list(product((0, 1), repeat=4)))


@dataclass(frozen=True)
class Pathways(Experiment):
    """Naive Bayes proposes actions, and Purkinje cells veto them by learned product features."""

    cases: int = 2000
    laps: int = 200

    verified = 5

    def sessions(self) -> Mapping[str, Session]:
        return {
            "bayes": self._bayes,
            "reflex": partial(self._reflex, True),
            "xor": self._xor,
            "skill": self._skill,
            "sequence": partial(self._sequence, True),
            "features": self._features,
            "unpaired": partial(self._reflex, False),
            "unbraked": partial(self._sequence, False),
        }

    def _load(self, bench: Bench, name: str, **options: Any) -> "_Pupil":
        anatomy = circuits.Pathways(**options)
        bench.load(anatomy.build(name, self.seed), ["nucleus", "purkinje", "action"])
        return _Pupil(anatomy, bench)

    def _features(self, bench: Bench) -> Trials:
        pupil = self._load(bench, "features", senses=CAUSES * SENSES_PER_CAUSE, likely=LIKELY)
        causes = self.random("causes").integers(2, size=(self.cases, CAUSES))
        yield {"sets": pupil.anatomy.active_sets(bench.simulator.weights)}
        yield {"fibres": np.roll(bench.simulator.weights["absence"] < 0, pupil.anatomy.senses, 1)}
        yield from pupil.practise(causes.repeat(SENSES_PER_CAUSE, axis=1))
        yield {"sets": pupil.anatomy.active_sets(bench.simulator.weights)}

    def _bayes(self, bench: Bench) -> Trials:
        pupil, random = self._load(bench, "bayes", senses=BAYES_SENSES), self.random("bayes")
        labels = random.random(self.cases + TEST) < random.uniform(0.35, 0.65)
        chances = random.uniform(0.15, 0.85, (2, BAYES_SENSES))
        senses = random.random((len(labels), BAYES_SENSES)) < chances[labels.astype(int)]
        yield {"senses": senses, "labels": labels}
        yield from pupil.practise(senses[TEST:], go=labels[TEST:], stop=~labels[TEST:])
        yield {"proposed": pupil.test(senses[:TEST], "nucleus")}

    def _reflex(self, paired: bool, bench: Bench) -> Trials:
        pupil, random = self._load(bench, "reflex", senses=6), self.random("reflex")
        senses = random.random((self.cases + TEST, 6)) < 0.25
        commands = senses[TEST:, 0] if paired else random.permutation(senses[TEST:, 0])
        yield from pupil.practise(senses[TEST:], go=commands, stop=~commands)
        yield {"cue": senses[:TEST, 0], "acted": pupil.test(senses[:TEST], lesion=True)}

    def _xor(self, bench: Bench) -> Trials:
        """The first two senses decide, and the other two distract."""
        pupil, random = self._load(bench, "xor", senses=4, likely=LIKELY), self.random("xor")
        unequal = FOUR_SENSES[:, 0] != FOUR_SENSES[:, 1]
        senses = random.choice(FOUR_SENSES, self.cases, p=(1 + unequal) / 24)
        wanted = senses[:, 0] != senses[:, 1]
        yield from pupil.practise(senses, go=wanted, stop=~wanted)
        for lesion in (False, True):
            yield {"right": pupil.test(FOUR_SENSES, lesion=lesion) == unequal}

    def _skill(self, bench: Bench) -> Trials:
        """Act if two of the first three senses are on. Rehearsal has no instructions."""
        pupil, random = (
            self._load(bench, "skill", senses=4, slowness=8, likely=LIKELY),
            self.random("skill"),
        )
        exposure, lesson, rehearsal = (
            random.choice(FOUR_SENSES, count) for count in (500, 200, 4 * self.cases)
        )
        yield from pupil.practise(exposure)
        for senses, taught in ((lesson, True), (rehearsal, False)):
            wanted = senses[:, :3].sum(axis=1) > 1
            yield from pupil.practise(senses, go=wanted & taught, stop=~wanted & taught)
            for lesion in (False, True):
                yield {
                    "right": pupil.test(FOUR_SENSES, lesion=lesion)
                    == (FOUR_SENSES[:, :3].sum(axis=1) > 1)
                }

    def _sequence(self, braked: bool, bench: Bench) -> Trials:
        """The teacher prompts a late move. One that comes while the limb is moving hurts.

        The limb is still moving at the first prompt, so both pathways learn from the start.
        """
        pupil = self._load(bench, "sequence", senses=6, actions=MOVES, sequence=True)
        if not braked:
            bench.simulator.silence("purkinje")
        random, moves, wait = self.random("sequence"), np.eye(MOVES, dtype=bool), TAUGHT_PACE
        started = False
        for _ in range(self.laps):
            waits, unaided = [], []
            for move in moves:
                while True:
                    moving, late = wait <= MOVING_TICKS or not started, wait >= TAUGHT_PACE
                    senses = [[moving, *random.integers(2, size=5)]]
                    acted = pupil.show(senses, go=move[None] & late, hurt=moving)[0]
                    if acted.any():
                        break
                    wait += 1
                waits.append(wait)
                unaided.append(not late and (acted == move).all())
                wait, started = 1, True
            yield {"waits": waits, "unaided": unaided}

    def measure(self, log: Log) -> Mapping[str, Metric]:
        senses, labels = log["bayes.senses"][0], log["bayes.labels"][0]
        agreed = log["bayes.proposed"][0] == _naive_bayes(
            senses[TEST:], labels[TEST:], senses[:TEST]
        )
        first, last = (
            _largest_likely(each, log["features.fibres"][0]) for each in log["features.sets"]
        )
        reflex, unpaired = (
            np.subtract(*(log[f"{name}.acted"][log[f"{name}.cue"] == on].mean() for on in (1, 0)))
            for name in ("reflex", "unpaired")
        )
        xor, skill = log["xor.right"].mean(axis=1), log["skill.right"].mean(axis=1)
        end = slice(-self.laps // 10, None)
        waits = {name: log[f"{name}.waits"][end] for name in ("sequence", "unbraked")}
        percent: dict[str, tuple[Any, Any, float]] = {
            "largest_likely_active_sets": (last, "at least", 80),
            "agreement_with_naive_bayes": (agreed.mean(), "at least", 95),
            "reflex_to_cue": (reflex, "at least", 90),
            "unaided_moves": (log["sequence.unaided"][end].mean(), "at least", 95),
            "final_wait_of_taught": (waits["sequence"].mean() / TAUGHT_PACE, "at most", 50),
            "moves_too_early": ((waits["sequence"] <= MOVING_TICKS).mean(), "at most", 5),
            "xor_right": (xor[0], "at least", 100),
            "skill_right": (skill[0], "at least", 90),
            "skill_lesioned_after_rehearsal": (skill[3], "at least", 90),
            "control_active_sets_unlearned": (first, "at most", 20),
            "control_reflex_unpaired": (unpaired, "at most", 20),
            "control_too_early_without_veto": (
                (waits["unbraked"] <= MOVING_TICKS).mean(),
                "at least",
                90,
            ),
            "control_xor_without_veto": (xor[1], "at most", 75),
            "control_skill_lesioned_unrehearsed": (skill[1], "at most", 75),
        }
        return {k: Metric(100 * value, way, mark, "%") for k, (value, way, mark) in percent.items()}

    def plot(self, outcome: Outcome) -> "Figure":
        from neurocereb.reporting.plots import panels

        figure, (sets, sequence, skill) = panels(3)
        log = outcome.log
        sets.imshow(
            (log["features.fibres"][0] * 0.25 + log["features.sets"][1])[:32],
            cmap="Blues",
            aspect="auto",
        )
        sets.set(xlabel="mossy cell", ylabel="granule cell", title="Inputs, and active sets (dark)")
        for name, label in (("sequence", "both pathways"), ("unbraked", "no negative pathway")):
            sequence.plot(log[f"{name}.waits"].mean(axis=1), label=label)
        sequence.axhspan(0, MOVING_TICKS + 0.5, color="0.9", label="limb still moving")
        sequence.set(xlabel="lap", ylabel="ticks between moves", title="A sequence speeds up")
        sequence.legend(frameon=False)
        right = 100 * np.reshape([*log["xor.right"].mean(1), *log["skill.right"].mean(1)], (3, 2))
        for side, label in enumerate(("both pathways", "no negative pathway")):
            skill.bar(np.arange(3) + 0.4 * side - 0.2, right[:, side], 0.4, label=label)
        skill.set_xticks(range(3), ["XOR", "new skill", "after rehearsal"])
        skill.set(ylabel="right (%)", title="What needs the veto")
        return figure


@dataclass(frozen=True)
class _Pupil:
    anatomy: circuits.Pathways
    bench: Bench

    def show(self, senses: Any, read: str = "action", **teaching: Any) -> Array:
        inputs = self.anatomy.inputs(senses, **teaching)
        return self.anatomy.fired(self.bench.run(self.anatomy.duration(len(senses)), inputs), read)

    def practise(self, senses: Array, **teaching: Array) -> Trials:
        for first in range(0, len(senses), BLOCK):
            block = slice(first, first + BLOCK)
            self.show(
                senses[block],
                "action",
                **{key: each[block, None] for key, each in teaching.items()},
            )
            yield {}

    def test(self, senses: Array, read: str = "action", lesion: bool = False) -> Array:
        simulator = self.bench.simulator
        simulator.set_learning(False)
        simulator.silence("purkinje", silent=lesion)
        fired = self.show(senses, read)[:, 0]
        simulator.unsilence("purkinje")
        simulator.set_learning(True)
        return fired


def _naive_bayes(senses: Array, labels: Array, cases: Array) -> Array:
    def evidence(label: bool) -> Array:
        chances = senses[labels == label].mean(axis=0)
        return np.log((labels == label).mean() * np.where(cases, chances, 1 - chances).prod(axis=1))

    return evidence(True) > evidence(False)


def _largest_likely(sets: Array, fibres: Array) -> float:
    """The share of cells whose set is likely, and as large as any likely set of their fibres."""
    senses = FOUR_SENSES.repeat(SENSES_PER_CAUSE, axis=1)
    cases = np.hstack([senses, 1 - senses])

    def is_likely(chosen: Array) -> bool:
        return bool(cases[:, chosen].all(axis=1).mean() >= LIKELY)

    def largest(own: Array) -> int:
        subsets = np.array(list(product((False, True), repeat=len(own))))
        return max(each.sum() for each in subsets if is_likely(own[each]))

    pairs = zip(sets, map(np.flatnonzero, fibres), strict=True)
    return float(np.mean([is_likely(own) and own.sum() == largest(all_) for own, all_ in pairs]))
