"""Where the job keeps its data, and when it trains."""

import re
import warnings
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import AfterValidator, BaseModel, Field, PositiveInt, SecretStr

# The setting `schema` takes the name of a method that pydantic has deprecated.
warnings.filterwarnings("ignore", 'Field name "schema" in ".*Settings" shadows', UserWarning)


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"(?!pg_|information_schema$)[a-z_][a-z0-9_]{0,62}", name):
        raise ValueError("use lower-case letters, digits and _, and none of Postgres's own schemas")
    return name


class JobSettings(BaseModel):
    home: Annotated[Path, AfterValidator(lambda folder: folder.expanduser().absolute())] = Field(
        default_factory=lambda: user_data_path("nightly-forecast"),
        description="Folder for the private Postgres, Prefect's state, caches and reports.",
    )
    database_url: SecretStr | None = Field(
        default=None,
        description="An existing Postgres. Without it the job starts a private one under `home`.",
    )
    schema: Annotated[str, AfterValidator(_plain_name)] = Field(  # type: ignore[assignment]
        default="public", description="The Postgres schema that holds all of the job's tables and views."
    )
    keep_backups: PositiveInt | None = Field(
        default=None, description="Dated backups under `home` that `db backup` keeps; by default all."
    )
    keep_experiment_days: PositiveInt | None = Field(
        default=None,
        description="Days after its last run at which a night deletes an experiment, except its live "
        "forecasts; by default never.",
    )
    retrain_every: PositiveInt | Literal["never"] = Field(
        default=21, description="Trading days after which a model is trained afresh, or `never`."
    )
    nightly_updates: bool = Field(
        default=True, description="Between retrainings, update the stored weights on each new day."
    )
    holdout_days: int = Field(
        default=60,
        ge=20,
        le=125,
        description="Each ticker's latest days that training leaves alone, to check a new model on.",
    )
    keep_weights: int = Field(
        default=3, ge=1, description="Versions of each model whose weights are kept; older rows stay."
    )
    batch_tickers: int = Field(
        default=250, ge=1, description="Tickers loaded, forecast and written together. Changes no forecast."
    )
    processes: PositiveInt = Field(
        default=2,
        description="Processes that share a run of some hundred tickers or more, up to one a core. Each "
        "further one takes about 0.7 GB. Changes no forecast.",
    )
    dask_address: str | None = Field(
        default=None, description="Scheduler of an existing Dask cluster that trains and forecasts."
    )
