"""An encoder's predicted scores against the true ones, as one page that needs no network."""

import html

import numpy as np
import pandas as pd
import plotly.graph_objects as go

_MOST_POINTS = 5000
_LABEL_SPREAD = 0.25
_BLUE, _GREY = "#2563eb", "#6b7280"


def plot_scores(held_out: pd.DataFrame, title: str, *, has_labels: bool) -> str:
    """`held_out` has `text`, `score` and `predicted`."""
    shown = held_out.tail(_MOST_POINTS)
    # Labels would pile up on three lines.
    spread = np.random.default_rng(0).uniform(-_LABEL_SPREAD, _LABEL_SPREAD, len(shown)) * has_labels
    means = held_out.groupby((held_out["score"] * 5).round())[["score", "predicted"]].mean()
    figure = go.Figure()
    figure.add_scatter(
        x=shown["score"] + spread,
        y=shown["predicted"],
        text=[html.escape(text, quote=False) for text in shown["text"]],  # Plotly reads tags in hover text
        name="Held-out headline",
        mode="markers",
        marker={"color": _BLUE, "opacity": 0.35, "size": 6},
        hovertemplate="%{text}<br>predicted %{y:.2f}<extra></extra>",
    )
    figure.add_scatter(
        x=[-1, 1], y=[-1, 1], name="Perfect", mode="lines", line={"color": _GREY, "dash": "dash"}
    )
    figure.add_scatter(
        x=means["score"],
        y=means["predicted"],
        name="Mean prediction",
        mode="lines+markers",
        line_color="black",
    )
    figure.update_layout(
        title=html.escape(title, quote=False),
        template="plotly_white",
        xaxis_title="True label (spread sideways)" if has_labels else "True score",
        yaxis={"title": "Predicted score", "range": [-1.05, 1.05]},
    )
    if has_labels:
        figure.update_xaxes(tickvals=[-1, 0, 1], ticktext=["negative", "neutral", "positive"])
    return figure.to_html(include_plotlyjs=True, config={"displaylogo": False})
