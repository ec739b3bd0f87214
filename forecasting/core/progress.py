"""How long work reports its progress, without knowing who is watching."""

from collections.abc import Iterable
from typing import Protocol


class Track(Protocol):
    def __call__[Item](
        self, items: Iterable[Item], description: str, total: int | None = None
    ) -> Iterable[Item]: ...


def unwatched[Item](items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    return items
