"""The TensorFlow graphs of one network shape. They hold no weights, so each is traced once and serves all."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from forecasting.core.arrays import Array
from forecasting.core.keras_backend import keras, layers, tf
from forecasting.core.quantiles import pinball_loss
from forecasting.models.effects import EFFECTS, TAUS, quantiles, shapes
from forecasting.models.network.architectures import ARCHITECTURES
from forecasting.models.network.forward import head_layout, output_layer, recent_days
from forecasting.models.network.shape import Shape
from forecasting.models.windows import STRIDE

_UNHINDERED_STEPS = 75  # the lasso comes in slowly, or it would prune an interaction before it shows


@lru_cache(maxsize=8)  # graphs hold no data and no weights, and tracing one takes about a second
def engine_for(shape: Shape) -> Engine:
    return Engine(shape)


class Engine:
    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._sequence = (shape.lookback + STRIDE, shape.columns)
        x = keras.Input(self._sequence)
        encoded = ARCHITECTURES[shape.architecture](layers, x, shape)[:, shape.lookback :]
        self._body = keras.Model(x, encoded)
        self._layout = [tuple(weight.shape) for weight in self._body.trainable_variables]
        self._layout += head_layout(shape, encoded.shape[-1])
        self._sizes = [int(np.prod(part)) for part in self._layout]
        self._weights = tf.Variable(tf.zeros((shape.ensemble_size, sum(self._sizes))))
        self._lock = threading.RLock()

    def initial_weights(self, rng: np.random.Generator) -> Array:
        """Glorot's for kernels, and a zero output layer: an untrained network changes nothing."""
        names = [weight.name for weight in self._body.trainable_variables] + ["kernel"] + ["zero"] * 3

        def draw(name: str, shape: tuple[int, ...]) -> Array:
            if "kernel" not in name:
                return np.full(shape, float(name == "gamma"))
            return rng.uniform(-1, 1, shape) * np.sqrt(6 / (np.prod(shape[:-1]) + shape[-1]))

        members = [
            np.concatenate([draw(*each).ravel() for each in zip(names, self._layout, strict=True)])
            for _ in range(self._shape.ensemble_size)
        ]
        return np.array(members, np.float32)

    def encode(self, weights: Array, sequences: Array) -> Array:
        """Each member's architecture: [members, sequences, STRIDE, units]."""
        with self._lock:
            return self._encoder(weights, sequences).numpy()

    @contextmanager
    def training(self, weights: Array) -> Iterator[Callable[..., tuple[float, Array]]]:
        """Gives `step(rate, seed, sequences, effects, targets)`, which returns the loss and new weights.

        The three arrays hold a batch for each member. A NaN target is left out.
        """
        with self._lock:
            optimizer, graph = self._trainer
            self._weights.assign(weights)
            for variable in optimizer.variables:
                variable.assign(tf.zeros(variable.shape, variable.dtype))

            def step(rate: float, seed: int, *batch: Array) -> tuple[float, Array]:
                loss = graph(tf.constant(rate, tf.float32), tf.constant(seed), *map(tf.constant, batch))
                return float(loss), self._weights.numpy()

            yield step

    def _parts(self, weights: Any) -> list[Any]:
        return list(map(tf.reshape, tf.split(weights, self._sizes), self._layout, strict=True))

    def _encoded(self, body: list[Any], sequences: Any) -> Any:
        fixed = [variable.value for variable in self._body.non_trainable_variables]
        return self._body.stateless_call(body, fixed, sequences)[0]

    def _effects(self, weights: Any, sequences: Any, dropout_seed: Any) -> Any:
        *body, kernel, bias, last_kernel, last_bias = self._parts(weights)
        joined = tf.concat([self._encoded(body, sequences), *recent_days(self._shape, sequences)], axis=-1)
        joined = tf.reshape(joined, (-1, joined.shape[-1]))
        if self._shape.dropout:
            joined = tf.nn.experimental.stateless_dropout(joined, self._shape.dropout, dropout_seed)
        hidden = tf.nn.relu(tf.nn.bias_add(joined @ kernel, bias[0]))
        return output_layer(self._shape, hidden, last_kernel, last_bias, tf)

    def _input_norms(self) -> Any:
        """The summed lengths of the dense layer's weights on each of its inputs."""
        kernel = tf.reshape(tf.split(self._weights, self._sizes, axis=1)[-4], (-1, self._shape.dense_size))
        return tf.reduce_sum(tf.sqrt(tf.reduce_sum(kernel**2, axis=1) + 1e-8))

    def _loss(self, effects: Any, targets: Any) -> Any:
        """Pinball loss. Long horizons count for less, as their overlapping outcomes say less."""
        horizons = self._shape.horizons
        known = tf.math.is_finite(targets)
        errors = tf.where(known, targets, 0.0)[..., None] - quantiles(effects, shapes(horizons), keras.ops)
        worth = tf.reshape(tf.cast(known, tf.float32) * np.array(horizons, np.float32) ** -0.5, (1, -1))
        losses = pinball_loss(tf.reshape(errors, (-1, len(TAUS))), TAUS)
        return tf.reduce_mean(worth @ losses) / (tf.reduce_sum(worth) + 1e-6)

    @cached_property
    def _encoder(self) -> Any:
        def encode(weights: Any, sequences: Any) -> Any:
            return tf.stack(
                [self._encoded(self._parts(each)[:-4], sequences) for each in tf.unstack(weights)]
            )

        return tf.function(encode, autograph=False)

    @cached_property
    def _trainer(self) -> tuple[Any, Any]:
        optimizer = keras.optimizers.get(self._shape.optimizer)
        optimizer.build([self._weights])
        members, batch = self._shape.ensemble_size, self._shape.batch_size

        def step(rate: Any, seed: Any, sequences: Any, effects: Any, targets: Any) -> Any:
            with tf.GradientTape() as tape:
                losses = [
                    self._loss(effects[i] + self._effects(weights, sequences[i], [seed, i]), targets[i])
                    for i, weights in enumerate(tf.unstack(self._weights))
                ]
                loss = tf.add_n(losses)
                eased_in = tf.minimum(tf.cast(optimizer.iterations, tf.float32) / _UNHINDERED_STEPS, 1.0) ** 2
                penalised = loss + eased_in * self._shape.sparsity * self._input_norms()
            optimizer.learning_rate = rate
            optimizer.apply(
                [tf.clip_by_norm(tape.gradient(penalised, self._weights), 1.0, [1])], [self._weights]
            )
            return loss / members

        rows = (members, batch * STRIDE, len(self._shape.horizons))
        arrays = map(tf.TensorSpec, ((members, batch, *self._sequence), (*rows, len(EFFECTS)), rows))
        specs = tf.TensorSpec(()), tf.TensorSpec((), tf.int32), *arrays
        return optimizer, tf.function(step, autograph=False).get_concrete_function(*specs)
