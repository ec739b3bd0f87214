"""One typed settings object: `forecast.toml`, then `FORECAST_*` variables, then flags."""

import difflib
import os
import re
import sys
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import SecretStr, TypeAdapter, ValidationError
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    TomlConfigSettingsSource,
)

from forecasting.core.errors import UsageError
from forecasting.core.settings.job import JobSettings
from forecasting.core.settings.models import ModelSettings
from forecasting.core.settings.operations import OperationsSettings
from forecasting.inputs.news.settings import NewsSettings
from forecasting.inputs.prices.settings import PriceSettings
from forecasting.inputs.quotes.settings import QuoteSettings
from forecasting.inputs.trends.settings import TrendsSettings

_OPTIONS = ("offline", "symbols", "label", "morning", "demo")
"""Of commands. Ignoring a variable of such a name would do what the user meant to rule out."""


class Settings(
    JobSettings,
    ModelSettings,
    PriceSettings,
    QuoteSettings,
    TrendsSettings,
    NewsSettings,
    OperationsSettings,
    BaseSettings,
):
    model_config = SettingsConfigDict(
        env_prefix="FORECAST_",
        env_ignore_empty=True,
        toml_file="forecast.toml",
        extra="forbid",
        frozen=True,
        enable_decoding=False,
        hide_input_in_errors=True,
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls)

    def on_record(self) -> dict[str, Any]:
        """The settings as stored with a run. Secrets come out as asterisks."""
        return self.model_dump(mode="json")

    def without_secrets(self, text: str) -> str:
        """For text that leaves the machine, in case some library's error quotes one."""
        for _, value in self:
            for secret in value.get_secret_value().split() if isinstance(value, SecretStr) else ():
                text = text.replace(secret, "***")
        return re.sub(r"(?<=://)[^/\s]+@", "***@", text)


def load_settings(flags: Mapping[str, Any] | None = None) -> Settings:
    """Read the settings; a flag that is None was not given."""
    _check_variables()
    try:
        return Settings(**{name: value for name, value in (flags or {}).items() if value is not None})
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"forecast.toml cannot be read: {error}") from None
    except ValidationError as error:
        first_of_each = {fault["loc"][:1]: fault for fault in reversed(error.errors())}
        raise UsageError("; ".join(map(_explain, first_of_each.values()))) from None


def salvaged_settings() -> tuple[Settings, bool]:
    """Those that are right, for telling of one that is wrong; and whether they say where the database is."""
    given = EnvSettingsSource(Settings)()
    knows_database = "database_url" in given
    with suppress(tomllib.TOMLDecodeError, UnicodeDecodeError, OSError):
        given, knows_database = TomlConfigSettingsSource(Settings)() | given, True
    settings = Settings.model_construct()
    for name, value in given.items():
        try:
            field = Settings.model_fields[name]
            sound: Any = TypeAdapter(field.rebuild_annotation()).validate_python(value)
            settings = settings.model_copy(update={name: sound})
        except KeyError, ValidationError:
            knows_database &= name not in ("home", "database_url", "schema")
    return settings, knows_database


def settings_file() -> Path:
    return Path(str(Settings.model_config["toml_file"])).resolve()


def named_settings() -> tuple[set[str], set[str]]:
    """The settings that forecast.toml names, and those that variables do."""
    return set(TomlConfigSettingsSource(Settings)()), set(EnvSettingsSource(Settings)())


def built_in_values() -> dict[str, Any]:
    return Settings.model_construct().on_record()


def unknown_variables() -> list[str]:
    """Those that begin like ours and set nothing."""
    ours = (name for name in map(str.upper, os.environ) if name.startswith("FORECAST_"))
    return sorted(set(ours) - set(_variables()))


def _variables() -> list[str]:
    return ["FORECAST_DEBUG", *(f"FORECAST_{name.upper()}" for name in Settings.model_fields)]


def _check_variables() -> None:
    """Only slips are refused, since other programs' variables may begin with FORECAST_ too."""
    for variable in unknown_variables():
        if (option := variable.removeprefix("FORECAST_").lower()) in _OPTIONS and os.environ.get(variable):
            raise UsageError(f"There is no setting {variable}: unset it, and give the command --{option}")
        if near := difflib.get_close_matches(variable, _variables(), 1, cutoff=0.93):
            raise UsageError(f"There is no setting {variable} (did you mean {near[0]}?)")
        _say_ignored(variable)


@cache
def _say_ignored(variable: str) -> None:
    sys.stderr.write(f"warning: {variable} is no setting of nightly-forecast, and is ignored\n")


def _explain(fault: Mapping[str, Any]) -> str:
    name = str(fault["loc"][0]) if fault["loc"] else ""
    if fault["type"] == "extra_forbidden":
        near = difflib.get_close_matches(name.lower(), Settings.model_fields, n=1)
        return f"There is no setting '{name}'" + (f" (did you mean '{near[0]}'?)" if near else "")
    reason = fault["msg"].removeprefix("Value error, ")
    return f"Wrong setting {name} (FORECAST_{name.upper()}): {reason}" if name else f"Wrong setting: {reason}"
