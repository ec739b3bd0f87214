"""The headline encoder. Importing this package imports neither TensorFlow nor keras-hub."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from forecasting.core.errors import ForecastError

if TYPE_CHECKING:
    from forecasting.inputs.news.encoder.network import Encoder


def require_extra() -> None:
    if not all(find_spec(name) for name in ("keras_hub", "huggingface_hub", "safetensors")):
        raise ForecastError(
            "The encoder needs the sentiment extra: pip install 'nightly-forecast[sentiment]'"
        )


def load_encoder(archive: bytes) -> Encoder:
    require_extra()
    from forecasting.inputs.news.encoder.network import Encoder

    return Encoder.from_archive(archive)
