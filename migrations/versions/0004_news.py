"""Headlines and their encoders."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "headlines",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column(
            "date", sa.Date(), nullable=False, comment="The trading day of the first close after publication."
        ),
        sa.Column(
            "title_key",
            sa.BigInteger(),
            nullable=False,
            comment="A digest of the title, ignoring case and spacing.",
        ),
        sa.Column("title", sa.Text(), nullable=False, comment="The headline."),
        sa.Column(
            "published_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="When it appeared; empty if only the date is known.",
        ),
        sa.Column(
            "published_on",
            sa.Date(),
            nullable=False,
            comment="The date on which it appeared: as given, or else in UTC.",
        ),
        sa.Column("publisher", sa.Text(), nullable=True, comment="Who published it."),
        sa.Column("url", sa.Text(), nullable=True, comment="Where it was published."),
        sa.Column(
            "score",
            sa.Double(),
            nullable=True,
            comment="Sentiment from -1 to 1, as marketaux or a file gave it.",
        ),
        sa.Column(
            "source",
            sa.Text(),
            nullable=False,
            comment="Where it first came from: yahoo, marketaux, file or demo.",
        ),
        sa.Column("source_id", sa.Text(), nullable=True, comment="The service's own id for the article."),
        sa.Column("known_at", sa.DateTime(timezone=True), nullable=False, comment="When it was stored."),
        sa.Column(
            "known_on",
            sa.Date(),
            nullable=False,
            comment="The latest trading day closed by then. After `date`, it came in hindsight.",
        ),
        sa.Column(
            "scored_on",
            sa.Date(),
            nullable=True,
            comment="The latest trading day closed when the score was stored.",
        ),
        sa.CheckConstraint("score BETWEEN -1 AND 1", name="score_in_range"),
        sa.PrimaryKeyConstraint("symbol", "date", "title_key", name=op.f("headlines_pkey")),
        comment="One row per ticker, trading day and distinct headline.",
    )
    op.create_index(
        op.f("headlines_symbol_source_id_idx"),
        "headlines",
        ["symbol", "source_id"],
        unique=True,
        postgresql_where=sa.text("source_id IS NOT NULL"),
    )
    op.create_table(
        "marketaux_usage",
        sa.Column("date", sa.Date(), nullable=False, comment="The day, in UTC."),
        sa.Column("requests", sa.Integer(), nullable=False, comment="Requests sent, failed ones included."),
        sa.Column(
            "exhausted",
            sa.Boolean(),
            nullable=False,
            comment="marketaux said that the day's quota was used up.",
        ),
        sa.PrimaryKeyConstraint("date", name=op.f("marketaux_usage_pkey")),
        comment="One row per day on which marketaux was asked, so that all runs share one quota.",
    )
    op.create_table(
        "news_counts",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column("source", sa.Text(), nullable=False, comment="yahoo or marketaux."),
        sa.Column(
            "date", sa.Date(), nullable=False, comment="The trading day: from the close before it to its own."
        ),
        sa.Column(
            "articles",
            sa.Integer(),
            nullable=True,
            comment="How many it had, stored or not; empty if it did not say.",
        ),
        sa.Column(
            "known_on",
            sa.Date(),
            nullable=False,
            comment="The latest trading day closed when it was asked. After `date`: hindsight.",
        ),
        sa.PrimaryKeyConstraint("symbol", "source", "date", name=op.f("news_counts_pkey")),
        comment="One row per ticker, news service and day asked about. A day without a count is unknown.",
    )
    op.create_table(
        "encoders",
        sa.Column("id", sa.Integer(), nullable=False, comment="The encoder's number."),
        sa.Column(
            "in_use", sa.Boolean(), nullable=False, comment="The one encoder whose numbers forecasts use."
        ),
        sa.Column(
            "base_model", sa.Text(), nullable=False, comment="The pretrained model that was fine-tuned."
        ),
        sa.Column(
            "trained_on", sa.Text(), nullable=False, comment="The labelled file's name, or 'stored scores'."
        ),
        sa.Column(
            "trained_through",
            sa.Date(),
            nullable=False,
            comment="Its labelled headlines' last date. Only later days use its numbers.",
        ),
        sa.Column(
            "headlines",
            sa.Integer(),
            nullable=False,
            comment="Labelled headlines, of which every fifth was held out.",
        ),
        sa.Column(
            "accuracy",
            sa.Double(),
            nullable=True,
            comment="Share of held-out labels that it got right; empty for scores.",
        ),
        sa.Column(
            "rmse",
            sa.Double(),
            nullable=False,
            comment="Its error on the held-out scores; labels count as -1, 0 and 1.",
        ),
        sa.Column(
            "naive_rmse",
            sa.Double(),
            nullable=False,
            comment="The error of always giving the training headlines' mean score.",
        ),
        sa.Column(
            "run_id", sa.Integer(), nullable=False, comment="The run that trained it, with its settings."
        ),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False, comment="When it was trained."),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("encoders_run_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("encoders_pkey")),
        comment="One row per fine-tuned headline encoder. Old ones lose their weights, and their rows stay.",
    )
    op.create_index(
        op.f("encoders_in_use_idx"), "encoders", ["in_use"], unique=True, postgresql_where=sa.text("in_use")
    )
    op.create_table(
        "encoder_parts",
        sa.Column("encoder_id", sa.Integer(), nullable=False, comment="The encoder."),
        sa.Column("part", sa.Integer(), nullable=False, comment="The piece's position, from 0."),
        sa.Column(
            "content",
            sa.LargeBinary(),
            nullable=False,
            comment="A piece of a zip file of weights, vocabulary and layout; no pickle.",
        ),
        sa.ForeignKeyConstraint(["encoder_id"], ["encoders.id"], name=op.f("encoder_parts_encoder_id_fkey")),
        sa.PrimaryKeyConstraint("encoder_id", "part", name=op.f("encoder_parts_pkey")),
        comment="Each kept encoder, in pieces small enough for any client and for pg_dump.",
    )
    op.create_table(
        "headline_encodings",
        sa.Column("encoder_id", sa.Integer(), nullable=False, comment="The encoder."),
        sa.Column("title_key", sa.BigInteger(), nullable=False, comment="The title, as in `headlines`."),
        sa.Column("score", sa.REAL(), nullable=False, comment="The encoder's sentiment, from -1 to 1."),
        sa.Column(
            "numbers",
            postgresql.ARRAY(sa.REAL()),
            nullable=False,
            comment="The 16 numbers under the score, each from -1 to 1.",
        ),
        sa.ForeignKeyConstraint(
            ["encoder_id"], ["encoders.id"], name=op.f("headline_encodings_encoder_id_fkey")
        ),
        sa.PrimaryKeyConstraint("encoder_id", "title_key", name=op.f("headline_encodings_pkey")),
        comment="One row per encoder and distinct title, however many tickers share it.",
    )
