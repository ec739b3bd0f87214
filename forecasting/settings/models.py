"""What is forecast, and how the networks are built and trained."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from forecasting.settings.fields import CommaSeparated

Horizon = Annotated[int, Field(ge=1, le=60)]


class ModelSettings(BaseModel):
    models: Annotated[tuple[str, ...], CommaSeparated] = Field(
        default=("lstm_price", "lstm_trends", "lstm_full", "naive", "ewma", "garch"),
        min_length=1,
        description="Models to run: `<architecture>_<inputs>` or a baseline.",
    )
    horizons: Annotated[
        tuple[Horizon, ...], CommaSeparated, AfterValidator(lambda days: tuple(sorted(set(days))))
    ] = Field(default=(1, 5, 20), min_length=1, description="Trading days ahead to forecast, each up to 60.")
    seed: int = Field(
        default=0, ge=0, lt=2**31, description="The same data and seed give the same forecasts."
    )
    history_years: int = Field(
        default=10, ge=1, le=100, description="Years of history fetched and trained on."
    )
    pool_size: int = Field(
        default=500, ge=1, description="Most tickers trained on together; a longer watchlist is sampled."
    )
