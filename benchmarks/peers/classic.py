"""The usual recipe, one Keras model per ticker: 60 days of scaled closes, two LSTMs of 64, ten epochs.

Takes price files, and prints the mean seconds per ticker on the last five years, without imports.
"""

import sys
import time

import keras
import numpy as np
import pandas as pd
from keras import layers

WINDOW = 60


def forecast_one(path: str) -> None:
    closes = pd.read_csv(path)["Close"].to_numpy()[-5 * 252 :]
    scaled = (closes - closes.min()) / np.ptp(closes)
    windows, targets = (
        np.lib.stride_tricks.sliding_window_view(scaled[:-1], WINDOW)[..., None],
        scaled[WINDOW:],
    )
    trained = int(0.95 * len(closes)) - WINDOW
    stack = [layers.LSTM(64, return_sequences=True), layers.LSTM(64), layers.Dense(32), layers.Dropout(0.5)]
    model = keras.Sequential([keras.Input((WINDOW, 1)), *stack, layers.Dense(1)])
    model.compile("adam", "mse")
    model.fit(windows[:trained], targets[:trained], epochs=10, verbose=0)
    model.predict(windows[trained:], verbose=0)


if __name__ == "__main__":
    began = time.perf_counter()
    for file in sys.argv[1:]:
        forecast_one(file)
    print((time.perf_counter() - began) / len(sys.argv[1:]))
