"""Runs in neuralforecast's own environment: one fit, then a forecast of the next day from each later day.

Arguments: a Parquet file of series, the LSTM's options as JSON, the number of days to forecast, and the
Parquet file to write. Prints the seconds that fitting and forecasting took.
"""

import json
import sys
import time

import pandas as pd
from neuralforecast import NeuralForecast
from neuralforecast.losses.pytorch import MQLoss
from neuralforecast.models import LSTM

series, options, days, target = pd.read_parquet(sys.argv[1]), json.loads(sys.argv[2]), *sys.argv[3:]
quiet = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False}
began = time.perf_counter()
model = LSTM(h=1, loss=MQLoss(quantiles=options.pop("quantiles")), **options, **quiet)
forecasts = NeuralForecast([model], freq=1).cross_validation(series, n_windows=int(days), refit=False)
seconds = time.perf_counter() - began
forecasts.to_parquet(target)
print(seconds)
