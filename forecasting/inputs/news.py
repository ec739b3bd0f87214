"""A ticker's headlines, summed up by trading day."""

from dataclasses import dataclass


@dataclass(frozen=True)
class News:
    pass
