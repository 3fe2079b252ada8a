"""What `verify` found."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from neurocereb.backends.registry import IDEAL
from neurocereb.backends.result import Result
from neurocereb.compiler.program import Loss
from neurocereb.verification.divergence import Divergence
from neurocereb.verification.fidelity import Check

SCOPE = "All backends ran on a CPU. Nothing ran on a chip."


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """`results` holds each backend that ran, `ideal` too, and `failures` why any other did not."""

    circuit: str
    steps: int
    dt: float
    results: Mapping[str, Result] = field(default_factory=dict)
    seconds: Mapping[str, float] = field(default_factory=dict)
    failures: Mapping[str, str] = field(default_factory=dict)
    first_divergence: Divergence | None = None
    checks: tuple[Check, ...] | None = None
    losses: tuple[Loss, ...] = ()

    @property
    def backends(self) -> list[str]:
        """The exact backends that ran."""
        return [name for name in self.results if name != IDEAL]

    @property
    def counts(self) -> dict[str, int]:
        """The spikes of each population, on the first exact backend."""
        first = [self.results[name].spikes for name in self.backends[:1]]
        return {name: len(spikes) for each in first for name, spikes in each.items()}

    @property
    def spikes(self) -> int:
        return sum(self.counts.values())

    @property
    def silent(self) -> list[str]:
        return [name for name, count in self.counts.items() if not count]

    @property
    def overflows(self) -> dict[str, int]:
        return {k: n for name in self.backends for k, n in self.results[name].overflows.items()}

    @property
    def objections(self) -> list[str]:
        """Every reason why the circuit is not called equivalent."""
        found = [f"{name} did not run" for name in self.failures if name != IDEAL]
        if self.first_divergence:
            found.append("the backends' spikes differ")
        if len(self.backends) < 2:
            found.append("it takes two exact backends to agree")
        if self.backends and not self.spikes:
            found.append("nothing fired, so nothing was compared")
        if any(key.endswith(".a") for key in self.overflows):
            found.append("a sum of weights overflowed, so a chip would differ")
        return found

    @property
    def equivalent(self) -> bool:
        """Whether the exact backends all ran, and gave the same spikes as a chip should."""
        return not self.objections

    @property
    def faithful(self) -> bool | None:
        """Whether the integers are within tolerance of `ideal`; None if authored in integers."""
        if self.checks is None:
            return None
        compared = IDEAL in self.results and bool(self.backends)
        return compared and all(check.passed for check in self.checks)

    def __bool__(self) -> bool:
        return self.equivalent and self.faithful is not False

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "circuit": self.circuit,
            "equivalent": self.equivalent,
            "faithful": self.faithful,
            "backends": self.backends,
            "steps": self.steps,
            "dt": self.dt,
            "spikes": self.spikes,
            "first_divergence": asdict(self.first_divergence) if self.first_divergence else None,
            "objections": self.objections,
            "failures": dict(self.failures),
            "populations": self.counts,
            "silent": self.silent,
            "overflows": self.overflows,
            "checks": [asdict(check) | {"passed": check.passed} for check in self.checks or ()],
            "losses": [asdict(loss) for loss in self.losses if loss.error or loss.dropped],
            "seconds": dict(self.seconds),
            "scope": SCOPE,
        }

    def __repr__(self) -> str:
        return f"<Verdict: equivalent={self.equivalent}, faithful={self.faithful}>"

    def __str__(self) -> str:
        from neurocereb.reporting.tables import as_text, verdict_report

        return as_text(verdict_report(self))
