"""A ticker's search interest, as it was known each night."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchInterest:
    pass
