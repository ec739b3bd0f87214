"""What a worker is asked to do, and what it answers."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from benchmarks.soak.plan import Fault, Night

WRITES = r"^\s*(INSERT|UPDATE|DELETE)"


@dataclass(frozen=True)
class Blow:
    """A fault that strikes right after the `nth` SQL statement that matches the pattern."""

    fault: Fault
    nth: int
    pattern: str = ""


@dataclass(frozen=True)
class Job:
    night: Night
    environment: dict[str, str]
    log: Path
    listed: dict[str, pd.DataFrame] = field(default_factory=dict)
    blows: tuple[Blow, ...] = ()
    offline: bool = False
    prices_only: bool = False
    server_home: Path | None = None


@dataclass(frozen=True)
class Done:
    ending: str
    """`finished`, `killed`, the command's exit status, or what was raised."""
    struck: list[Fault]
    statements: int = 0
    writes: int = 0
    cpu_seconds: float = 0.0
    megabytes: float = 0.0
