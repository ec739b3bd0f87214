"""What an input declares. Fetching, importing, loading and the models know inputs only through this.

Settings and `--help` load every declaration, so a method imports what it needs when it is called.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from forecasting.inputs.beliefs import UNPROVEN, Beliefs

if TYPE_CHECKING:
    from collections.abc import Collection, Mapping, Sequence
    from datetime import date

    from sqlalchemy import Connection

    from forecasting.core.editions import Edition
    from forecasting.core.run import Run
    from forecasting.core.settings import Settings
    from forecasting.db.tickers import Ticker
    from forecasting.inputs.block import FeatureBlock
    from forecasting.inputs.history import History
    from forecasting.inputs.importing import FileKind
    from forecasting.inputs.prices.measures import PriceMeasures


@dataclass(frozen=True)
class Wanted:
    """What a run wants fetched."""

    tickers: Sequence[Ticker]
    since: date | None = None
    """How far back history should reach, if further than usual."""
    first: Collection[str] = ()
    """Symbols to serve before the others, in case the service cuts the run short."""
    edition: Edition = "evening"


class Input(ABC):
    name: str
    """As in `lstm_<name>`, `predictions.inputs` and `input_value`."""
    label: str
    """In plain words, for explanations and the page."""
    shaping_settings: tuple[str, ...] = ()
    """Those that change its columns. Changing one retrains the models that read it."""
    beliefs: Beliefs = UNPROVEN
    follows_the_close: bool = False
    """It happens after the close, so the morning fetches it again, and its columns differ by edition."""
    is_common: bool = False
    """What it loads is the same for every ticker, so a run loads it once."""
    gives_way_to: tuple[str, str] | None = None
    """Another input and one of its columns. Where that is set, it holds this input's news already."""
    is_perishable: bool = False
    """What is not fetched tonight is lost, so it is fetched ahead of the others."""

    def fetch(self, run: Run, wanted: Wanted) -> None:
        """Ask its services, and store the answers. One ticker's fault is reported, not raised."""
        return

    def fetch_beside(self, run: Run, wanted: Wanted) -> None:
        """The same for a service that no other input asks. It is called in a thread of its own."""
        return

    def withdraw(self, run: Run, tickers: Sequence[Ticker]) -> None:
        """Take back what `fetch_beside` just stored, since the prices meanwhile showed another company."""
        return

    def prepare(self, run: Run) -> None:
        """Work on what is stored, before it is loaded. Also done offline."""
        return

    def file_kind(self) -> FileKind | None:
        """How users' files of it are read and stored."""
        return None

    def load(self, connection: Connection, tickers: Sequence[Ticker]) -> Mapping[str, Any]:
        """All that is stored, by symbol. It comes back as `history.inputs[name]`."""
        return {}

    @abstractmethod
    def columns(self, history: History, prices: PriceMeasures, settings: Settings) -> FeatureBlock:
        """The same columns for every ticker, also one that lacks the input."""

    def group_of(self, column: str) -> str:
        """What the column is about, in plain words. A forecast is explained group by group."""
        return self.label

    def plain_names(self) -> Mapping[str, str]:
        """Its columns in a few plain words, for the page. A column per horizon is named without its `@h`."""
        return {}

    def meaning(self, histories: Sequence[History]) -> dict[str, Any]:
        """Stored things that decide what its columns mean. Weights do not outlive a change in them."""
        return {}
