"""A network's forecasts from its weights. The default LSTM needs only NumPy, so a night loads TensorFlow,
which takes longer than all its forecasts, only to train.

An ensemble's weights are one array, [members, parameters]: the architecture's, and then the head's.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from forecasting.core.arrays import Array
from forecasting.models.effects import EFFECTS
from forecasting.models.network.shape import Shape
from forecasting.models.windows import STRIDE

_BATCH = 32  # sequences forecast at once; a fixed shape gives the same bits whatever shares the batch


def run(shape: Shape, weights: Array, sequences: Array, lengths: Array | None = None) -> Array:
    """Each member's effects: [members, sequences * STRIDE, horizons, 4].

    `lengths` counts each sequence's days before its padding, whose effects then mean nothing.
    """
    lengths = np.full(len(sequences), sequences.shape[1]) if lengths is None else lengths
    kernel, bias = output_weights(shape, weights)
    effects = np.empty((len(weights), len(sequences), STRIDE, len(shape.horizons), len(EFFECTS)), np.float32)
    for batch in _batches(np.argsort(lengths, kind="stable")):
        hidden = _hidden_units(shape, weights, sequences[batch], lengths[batch].max())
        outputs = output_layer(shape, hidden, kernel, bias).reshape(len(weights), _BATCH, *effects.shape[2:])
        effects[:, batch] = outputs[:, : len(batch)]
    return effects.reshape(len(weights), -1, *effects.shape[3:])


def hidden_units(shape: Shape, weights: Array, sequences: Array) -> Array:
    """What the output layer reads: [members, sequences * STRIDE, dense_size]."""
    parts = [_hidden_units(shape, weights, batch, sequences.shape[1]) for batch in _batches(sequences)]
    return np.concatenate(parts, axis=1)[:, : len(sequences) * STRIDE]


def output_weights(shape: Shape, weights: Array) -> list[Array]:
    """The last kernel and bias, as views of `weights`."""
    return _last_parts(weights, head_layout(shape, 0)[2:])


def head_layout(shape: Shape, units: int) -> list[tuple[int, int]]:
    """The dense layer's kernel and bias, then the output layer's, on an architecture of so many units."""
    inputs, outputs = units + shape.columns * (shape.lags + 1), len(shape.horizons) * len(EFFECTS)
    return [(inputs, shape.dense_size), (1, shape.dense_size), (shape.dense_size, outputs), (1, outputs)]


def recent_days(shape: Shape, sequences: Any) -> list[Any]:
    """The inputs that the dense layer reads beside the architecture's output."""
    firsts = range(shape.lookback, shape.lookback - shape.lags - 1, -1)
    return [sequences[:, first : first + STRIDE] for first in firsts]


def output_layer(shape: Shape, hidden: Any, kernel: Any, bias: Any, ops: Any = np) -> Any:
    """[..., rows, horizons, 4]. Training passes `tf` and tensors."""
    sizes = np.tile(np.array(shape.output_sizes, np.float32), len(shape.horizons))
    outputs = hidden @ (kernel * sizes) + bias * sizes
    return ops.reshape(outputs, (*hidden.shape[:-1], len(shape.horizons), len(EFFECTS)))


def _batches(items: Array) -> list[Array]:
    return np.split(items, range(_BATCH, len(items), _BATCH))


def _hidden_units(shape: Shape, weights: Array, sequences: Array, days: int) -> Array:
    batch = np.zeros((_BATCH, *sequences.shape[1:]), np.float32)
    batch[: len(sequences)] = sequences
    encoded = _encode(shape, weights, batch, days)
    units, rows = encoded.shape[-1], _BATCH * STRIDE
    kernel, bias, _, _ = _last_parts(weights, head_layout(shape, units))
    hidden = encoded.reshape(len(weights), rows, units) @ kernel[:, :units]
    hidden += np.concatenate(recent_days(shape, batch), axis=-1).reshape(rows, -1) @ kernel[:, units:]
    hidden += bias
    return np.maximum(hidden, 0, out=hidden)


def _encode(shape: Shape, weights: Array, batch: Array, days: int) -> Array:
    """The architecture's output: [members, sequences, STRIDE, units]."""
    if shape.architecture != "lstm":
        from forecasting.models.network.engine import engine_for

        return engine_for(shape).encode(weights, batch)
    x, used = batch.transpose(1, 2, 0)[:days, None], 0
    for units in shape.layer_sizes:
        size = (x.shape[2] + units + 1) * 4 * units
        x = lstm_layer(x, weights[:, used : used + size].reshape(len(weights), -1, 4 * units))
        used += size
    encoded = np.zeros((len(weights), _BATCH, STRIDE, x.shape[2]), np.float32)
    encoded[:, :, : days - shape.lookback] = x[shape.lookback :].transpose(1, 3, 0, 2)
    return encoded


def lstm_layer(x: Array, weights: Array) -> Array:
    """`FusedLSTM` for all members at once, from and to [days, members, columns, sequences].

    `weights` is [members, columns + units + 1, 4 * units]: the kernel, with the bias as its last row.
    """
    (days, _, columns, count), members, units = x.shape, len(weights), weights.shape[-1] // 4
    # NumPy's exp is twice as quick as its tanh, which is 2 / (1 + exp(-2z)) - 1. The third gate is the tanh.
    kernel = weights.transpose(0, 2, 1) * np.repeat(np.array([-1, -1, -2, -1], np.float32), units)[:, None]
    read = np.ones((days + 1, members, columns + units + 1, count), np.float32)
    read[:-1, :, :columns], read[0, :, columns:-1] = x, 0
    cell = np.zeros((members, units, count), np.float32)
    with np.errstate(over="ignore"):  # a shut gate divides by infinity
        for day in range(days):
            divisors = np.exp(kernel @ read[day]).reshape(members, 4, units, count)
            divisors += 1
            admit, keep, new, emit = divisors.transpose(1, 0, 2, 3)
            cell = cell / keep + (2 / new - 1) / admit
            np.divide(2 / (1 + np.exp(-2 * cell)) - 1, emit, out=read[day + 1, :, columns:-1])
    return read[1:, :, columns:-1]


def _last_parts(weights: Array, layout: Sequence[tuple[int, int]]) -> list[Array]:
    ends = np.cumsum([rows * columns for rows, columns in layout])
    parts = np.split(weights[:, -ends[-1] :], ends[:-1], axis=1)
    return [part.reshape(len(weights), *size) for part, size in zip(parts, layout, strict=True)]
