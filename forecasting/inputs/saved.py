"""What storing some rows came to."""

from dataclasses import dataclass, field

from forecasting.core.errors import Problem


@dataclass(frozen=True)
class Saved:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    rejected: int = 0
    problems: list[Problem] = field(default_factory=list)

    def __add__(self, other: Saved) -> Saved:
        return Saved(
            self.added + other.added,
            self.changed + other.changed,
            self.unchanged + other.unchanged,
            self.rejected + other.rejected,
            self.problems + other.problems,
        )
