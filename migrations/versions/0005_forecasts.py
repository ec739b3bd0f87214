"""Models and their forecasts."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "predictions",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column(
            "model",
            sa.Text(),
            nullable=False,
            comment="A baseline (naive, ewma, garch) or a network, named <architecture>_<inputs>.",
        ),
        sa.Column(
            "horizon", sa.SmallInteger(), nullable=False, comment="Trading days from as_of to target_date."
        ),
        sa.Column("as_of", sa.Date(), nullable=False, comment="The last trading day whose close was used."),
        sa.Column(
            "target_date", sa.Date(), nullable=False, comment="The trading day whose close is forecast."
        ),
        sa.Column(
            "last_close",
            sa.Double(),
            nullable=False,
            comment="The close on as_of, on the share basis of the night it was written.",
        ),
        sa.Column(
            "predicted_close", sa.Double(), nullable=False, comment="The point forecast: the median, q50."
        ),
        sa.Column(
            "q01",
            sa.Double(),
            nullable=False,
            comment="The 1% quantile, a price on the basis of last_close, dividends reinvested.",
        ),
        sa.Column(
            "q05",
            sa.Double(),
            nullable=False,
            comment="The 5% quantile, a price on the basis of last_close, dividends reinvested.",
        ),
        sa.Column(
            "q10",
            sa.Double(),
            nullable=False,
            comment="The 10% quantile, a price on the basis of last_close, dividends reinvested.",
        ),
        sa.Column(
            "q25",
            sa.Double(),
            nullable=False,
            comment="The 25% quantile, a price on the basis of last_close, dividends reinvested.",
        ),
        sa.Column(
            "q50",
            sa.Double(),
            nullable=False,
            comment="The 50% quantile, a price on the basis of last_close, dividends reinvested.",
        ),
        sa.Column(
            "q75",
            sa.Double(),
            nullable=False,
            comment="The 75% quantile, a price on the basis of last_close, dividends reinvested.",
        ),
        sa.Column(
            "q90",
            sa.Double(),
            nullable=False,
            comment="The 90% quantile, a price on the basis of last_close, dividends reinvested.",
        ),
        sa.Column(
            "q95",
            sa.Double(),
            nullable=False,
            comment="The 95% quantile, a price on the basis of last_close, dividends reinvested.",
        ),
        sa.Column(
            "q99",
            sa.Double(),
            nullable=False,
            comment="The 99% quantile, a price on the basis of last_close, dividends reinvested.",
        ),
        sa.Column(
            "prob_up",
            sa.Double(),
            nullable=False,
            comment="The probability that the total return is positive.",
        ),
        sa.Column(
            "kind",
            sa.Text(),
            nullable=False,
            comment="live (written before the next open), late (a nightly run after it) or backfill.",
        ),
        sa.Column("label", sa.Text(), nullable=False, comment="A backfill's name; default otherwise."),
        sa.Column(
            "inputs",
            sa.ARRAY(sa.Text()),
            nullable=False,
            comment="The inputs that this forecast had: price, trends, earnings, news.",
        ),
        sa.Column(
            "hindsight",
            sa.ARRAY(sa.Text()),
            nullable=False,
            comment="Those of them, or the weights, that were not as known on the night of as_of.",
        ),
        sa.Column(
            "trends_through",
            sa.Date(),
            nullable=True,
            comment="The last day of search interest used; empty if none was.",
        ),
        sa.Column(
            "turbulent",
            sa.Boolean(),
            nullable=False,
            comment="The 20 days to as_of moved over a quarter more than the ticker's past year.",
        ),
        sa.Column(
            "model_version_id",
            sa.Integer(),
            nullable=False,
            comment="The row of model_versions that made it.",
        ),
        sa.Column("run_id", sa.Integer(), nullable=False, comment="The row of runs that wrote it."),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False, comment="When it was written."),
        sa.CheckConstraint(
            "0 < last_close AND last_close < 'Infinity' AND prob_up BETWEEN 0 AND 1", name="sane_numbers"
        ),
        sa.CheckConstraint(
            "0 < q01 AND q01 <= q05 AND q05 <= q10 AND q10 <= q25 AND q25 <= q50 AND q50 <= q75 AND q75 <= q90 AND q90 <= q95 AND q95 <= q99 AND q99 < 'Infinity' AND predicted_close = q50",
            name="ordered_quantiles",
        ),
        sa.CheckConstraint("kind IN ('live', 'late', 'backfill')", name="known_kind"),
        sa.PrimaryKeyConstraint(
            "symbol", "model", "horizon", "as_of", "kind", "label", name=op.f("predictions_pkey")
        ),
        comment="One row per ticker, model, horizon, as_of, kind and label. A live row can never be changed.",
    )
    op.create_index(
        "predictions_one_per_night",
        "predictions",
        ["symbol", "as_of", "model", "horizon"],
        unique=True,
        postgresql_where=sa.text("kind <> 'backfill'"),
    )
    op.create_index(op.f("predictions_run_id_idx"), "predictions", ["run_id"], unique=False)
    op.create_table(
        "model_versions",
        sa.Column("id", sa.Integer(), nullable=False, comment="The version's number."),
        sa.Column(
            "model",
            sa.Text(),
            nullable=False,
            comment="A baseline (naive, ewma, garch) or a network, named <architecture>_<inputs>.",
        ),
        sa.Column(
            "backfill",
            sa.Text(),
            nullable=True,
            comment="The label of the backfill that made it; empty for a nightly model.",
        ),
        sa.Column(
            "action",
            sa.Text(),
            nullable=False,
            comment="train (afresh) or update (from its parent's weights).",
        ),
        sa.Column("reason", sa.Text(), nullable=False, comment="Why it was made."),
        sa.Column(
            "parent_id", sa.Integer(), nullable=True, comment="The version in service when it was made."
        ),
        sa.Column(
            "promoted",
            sa.Boolean(),
            nullable=False,
            comment="It passed the check on held-out days and went into service.",
        ),
        sa.Column("verdict", sa.Text(), nullable=False, comment="What that check found."),
        sa.Column(
            "holdout_loss",
            sa.Double(),
            nullable=True,
            comment="Pinball loss on the held-out days, relative to ewma's.",
        ),
        sa.Column("as_of", sa.Date(), nullable=False, comment="The last trading day known when it was made."),
        sa.Column(
            "retrained_as_of",
            sa.Date(),
            nullable=False,
            comment="as_of of the fresh training that it descends from.",
        ),
        sa.Column("trained_from", sa.Date(), nullable=False, comment="The first day that it was fitted on."),
        sa.Column(
            "trained_through",
            sa.Date(),
            nullable=False,
            comment="The last day that it was fitted on; later ones were held out.",
        ),
        sa.Column(
            "tickers", sa.Integer(), nullable=False, comment="How many tickers the fresh training pooled."
        ),
        sa.Column(
            "inputs",
            sa.ARRAY(sa.Text()),
            nullable=False,
            comment="The inputs that the fresh training had examples of.",
        ),
        sa.Column(
            "settings",
            postgresql.JSONB(astext_type=sa.Text()),
            nullable=False,
            comment="The settings that shaped it.",
        ),
        sa.Column("seed", sa.Integer(), nullable=False, comment="Its random seed."),
        sa.Column(
            "code_version", sa.Text(), nullable=False, comment="The release and a digest of its source."
        ),
        sa.Column(
            "curve",
            postgresql.JSONB(astext_type=sa.Text()),
            nullable=False,
            comment="Training and validation loss by step.",
        ),
        sa.Column(
            "weights",
            sa.LargeBinary(),
            nullable=True,
            comment="What all tickers share, as NumPy's npz; empty once pruned.",
        ),
        sa.Column("run_id", sa.Integer(), nullable=False, comment="The run that made it."),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False, comment="The 'now' of that run."),
        sa.CheckConstraint("action IN ('train', 'update')", name="known_action"),
        sa.ForeignKeyConstraint(
            ["parent_id"], ["model_versions.id"], name=op.f("model_versions_parent_id_fkey")
        ),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("model_versions_run_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("model_versions_pkey")),
        comment="One row per training or update of a model. Each ticker's own part is in ticker_weights.",
    )
    op.create_index(
        op.f("model_versions_model_backfill_id_idx"),
        "model_versions",
        ["model", "backfill", "id"],
        unique=False,
    )
    op.create_table(
        "model_decisions",
        sa.Column("run_id", sa.Integer(), nullable=False, comment="The nightly run that decided."),
        sa.Column(
            "model",
            sa.Text(),
            nullable=False,
            comment="A baseline (naive, ewma, garch) or a network, named <architecture>_<inputs>.",
        ),
        sa.Column("action", sa.Text(), nullable=False, comment="train, update or reuse."),
        sa.Column("reason", sa.Text(), nullable=False, comment="Why."),
        sa.Column(
            "model_version_id", sa.Integer(), nullable=True, comment="The version in service afterwards."
        ),
        sa.CheckConstraint("action IN ('train', 'update', 'reuse')", name="known_action"),
        sa.ForeignKeyConstraint(
            ["model_version_id"], ["model_versions.id"], name=op.f("model_decisions_model_version_id_fkey")
        ),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("model_decisions_run_id_fkey")),
        sa.PrimaryKeyConstraint("run_id", "model", name=op.f("model_decisions_pkey")),
        comment="One row per night and model: whether it was trained, updated or reused, and why.",
    )
    op.create_table(
        "ticker_weights",
        sa.Column(
            "model_version_id", sa.Integer(), nullable=False, comment="The version that was fine-tuned."
        ),
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column(
            "trained_through",
            sa.Date(),
            nullable=False,
            comment="The ticker's last day that they were fitted on.",
        ),
        sa.Column(
            "weights", sa.LargeBinary(), nullable=False, comment="The ticker's own weights, as NumPy's npz."
        ),
        sa.ForeignKeyConstraint(
            ["model_version_id"], ["model_versions.id"], name=op.f("ticker_weights_model_version_id_fkey")
        ),
        sa.PrimaryKeyConstraint("model_version_id", "symbol", name=op.f("ticker_weights_pkey")),
        comment="One row per ticker and model version, deleted when the version's weights are pruned.",
    )
    op.execute("""
        CREATE FUNCTION keep_live_forecasts() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF TG_OP <> 'TRUNCATE' OR EXISTS (SELECT FROM predictions WHERE kind = 'live') THEN
                RAISE 'A live forecast cannot be changed or deleted, and no other can be made live';
            END IF;
            RETURN NULL;
        END $$;
        CREATE TRIGGER live_is_never_changed BEFORE UPDATE ON predictions
            FOR EACH ROW WHEN (OLD.kind = 'live' OR NEW.kind = 'live') EXECUTE FUNCTION keep_live_forecasts();
        CREATE TRIGGER live_is_never_deleted BEFORE DELETE ON predictions
            FOR EACH ROW WHEN (OLD.kind = 'live') EXECUTE FUNCTION keep_live_forecasts();
        CREATE TRIGGER live_is_never_truncated BEFORE TRUNCATE ON predictions
            EXECUTE FUNCTION keep_live_forecasts();
    """)
