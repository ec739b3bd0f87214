"""Trains an ensemble on what the forecast so far leaves unexplained.

Each member leaves out different quarters of the calendar, and `trust.py` judges it on those.
"""

import numpy as np

from forecasting.core.arrays import Array
from forecasting.core.errors import ForecastError
from forecasting.core.quantiles import pinball_loss
from forecasting.models.effects import TAUS, quantiles, shapes, slopes
from forecasting.models.interface import Fit, Weights
from forecasting.models.network.forward import hidden_units, output_layer, output_weights, run
from forecasting.models.network.samples import Samples
from forecasting.models.network.shape import Shape
from forecasting.models.network.trust import trust_in
from forecasting.models.windows import STRIDE

_FOLDS, _FOLD_DAYS = 5, 91  # a quarter is long beside the horizons, so few outcomes straddle two folds
_MOST_PASSES = 12  # over a small pool, beyond which a network only memorises it
_CURVE_POINTS, _CURVE_SEQUENCES = 6, 128
_UPDATE_RATE = 0.03  # a night goes a few percent of the way to the best fit of its sample


def train_ensemble(shape: Shape, samples: Samples, reads_prices: bool, most_steps: int) -> Fit:
    settings = samples.settings
    rng = np.random.default_rng(settings.seed)
    steps = min(most_steps, _MOST_PASSES * len(samples) // settings.batch_size + 10)
    progress = (np.arange(steps) + 0.5) / max(steps, 1)
    rates = settings.learning_rate * np.minimum(progress / 0.05, (1 + np.cos(np.pi * progress)) / 2)
    weights, curve = _descend(shape, samples, rates, rng)
    outputs, has_outcome = run(shape, weights, samples.sequences), np.isfinite(samples.targets)
    # A further input's is centred, so that merely having the input, in some years, changes nothing.
    centres = np.zeros_like(outputs[:, 0])
    if not reads_prices and has_outcome[:, 0].any():
        centres = outputs[:, has_outcome[:, 0]].mean(axis=1)
    outputs -= centres[:, None]
    # Averaging keeps the members' signal and loses some of their noise, so the mean deserves more trust.
    seen = outputs[:, has_outcome[:, 0]]
    noisier = (np.square(seen).mean(axis=0).sum(axis=0) + 1e-9) / (
        np.square(seen.mean(axis=0)).sum(axis=0) + 1e-9
    )
    trust = []
    for at, horizon in enumerate(settings.horizons):
        member, row = np.nonzero(_left_out(samples) & has_outcome[:, at])
        held_out = (
            outputs[member, row, at],
            samples.effects[row, at],
            samples.targets[row, at],
        )
        trust.append(noisier[at].clip(max=2) * trust_in(*held_out, samples.days[row], horizon, reads_prices))
    return Fit(
        {"network": weights, "centre": centres.mean(axis=0), "trust": np.array(trust, np.float32)}, curve
    )


def update_ensemble(shape: Shape, earlier: Weights, samples: Samples) -> Fit:
    """One small step of gradient descent on each member's output layer."""
    weights = earlier["network"].copy()
    hidden, (kernel, bias) = hidden_units(shape, weights, samples.sequences), output_weights(shape, weights)
    effects = samples.effects + output_layer(shape, hidden, kernel, bias)
    is_learned = np.isfinite(samples.targets) & ~_left_out(samples)[..., None]
    gradient = np.zeros_like(effects)
    for at, horizon in enumerate(shape.horizons):
        member, row = np.nonzero(is_learned[..., at])
        by_effect = slopes(effects[member, row, at], samples.targets[row, at], horizon)
        gradient[member, row, at] = by_effect * shape.output_sizes / (len(TAUS) * horizon**0.5)
    step = _UPDATE_RATE / np.maximum(is_learned[..., :1].sum(axis=1, keepdims=True), 1)
    gradient = gradient.reshape(*hidden.shape[:2], -1)
    kernel -= step * (hidden.transpose(0, 2, 1) @ gradient)
    bias -= step * gradient.sum(axis=1, keepdims=True)
    if not np.isfinite(weights).all():
        raise ForecastError("The update gave weights that are not numbers")
    effects = samples.effects + output_layer(shape, hidden, kernel, bias)
    seen, unseen = _losses(effects, samples, np.arange(len(samples)))
    return Fit({**earlier, "network": weights}, {"step": [1], "training": [seen], "validation": [unseen]})


def _left_out(samples: Samples) -> Array:
    """[members, rows]"""
    members = np.arange(samples.settings.ensemble_size)[:, None]
    return (samples.days // _FOLD_DAYS) % _FOLDS == members % _FOLDS


def _descend(
    shape: Shape, samples: Samples, rates: Array, rng: np.random.Generator
) -> tuple[Array, dict[str, list[float]]]:
    from forecasting.models.network.engine import engine_for

    engine = engine_for(shape)
    weights = engine.initial_weights(rng)
    members, batch = samples.settings.ensemble_size, samples.settings.batch_size
    sequences, per_row = samples.sequences, samples.effects.shape[1:]
    targets = np.where(_left_out(samples)[..., None], np.nan, samples.targets)
    targets = targets.reshape(members, len(samples), STRIDE, -1)
    chances = np.isfinite(targets[..., 0]).sum(axis=2) + 1e-9
    picks = np.stack([rng.choice(len(samples), (len(rates), batch), p=p / p.sum()) for p in chances], axis=1)
    by_sequence = samples.effects.reshape(len(samples), STRIDE, *per_row)
    watched = rng.permutation(len(samples))[:_CURVE_SEQUENCES]
    checks = np.linspace(0, len(rates), _CURVE_POINTS + 1).round()[1:]
    curve: dict[str, list[float]] = {"step": [], "training": [], "validation": []}
    with engine.training(weights) as step:
        for done, (rate, picked) in enumerate(zip(rates, picks, strict=True), 1):
            loss, weights = step(
                rate,
                int(rng.integers(2**31)),
                sequences[picked],
                by_sequence[picked].reshape(members, batch * STRIDE, *per_row),
                targets[np.arange(members)[:, None], picked].reshape(members, batch * STRIDE, -1),
            )
            if not (np.isfinite(loss) and np.isfinite(weights).all()):
                raise ForecastError(f"Training diverged at step {done}: try a lower learning_rate")
            if done in checks:
                forecast = by_sequence[watched].reshape(-1, *per_row)
                seen, unseen = _losses(forecast + run(shape, weights, sequences[watched]), samples, watched)
                for name, value in zip(curve, (done, seen, unseen), strict=True):
                    curve[name].append(float(value))
    return weights, curve


def _losses(effects: Array, samples: Samples, watched: Array) -> list[float]:
    """The members' mean pinball loss on days that they train on, and on days that they leave out."""
    rows = (watched[:, None] * STRIDE + np.arange(STRIDE)).ravel()
    errors = samples.targets[rows][..., None] - quantiles(effects, shapes(samples.settings.horizons))
    losses = pinball_loss(errors, TAUS).mean(axis=-1)
    left_out = _left_out(samples)[:, rows, None]
    parts = (losses[np.isfinite(losses) & chosen] for chosen in (~left_out, left_out))
    return [float(part.sum() / max(len(part), 1)) for part in parts]
