"""The watchlist, runs and problems."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False, comment="The run's number."),
        sa.Column(
            "flow",
            sa.Text(),
            nullable=False,
            comment="What ran: nightly-forecast, backfill, import and so on.",
        ),
        sa.Column("label", sa.Text(), nullable=False, comment="A backfill's name; default otherwise."),
        sa.Column(
            "status",
            sa.Text(),
            nullable=False,
            comment="running, succeeded (with warnings at most), failed or interrupted.",
        ),
        sa.Column(
            "started_at",
            sa.DateTime(timezone=True),
            nullable=False,
            comment="The run's 'now': it used only what was known then.",
        ),
        sa.Column(
            "finished_at",
            sa.DateTime(timezone=True),
            nullable=True,
            comment="When it ended; empty while it runs, or if it was killed.",
        ),
        sa.Column(
            "settings",
            postgresql.JSONB(astext_type=sa.Text()),
            nullable=False,
            comment="The settings in force, without secrets.",
        ),
        sa.Column(
            "scope",
            sa.Text(),
            server_default="full",
            nullable=False,
            comment="full, offline (nothing was fetched) or partial (only named tickers or models).",
        ),
        sa.Column(
            "code_version", sa.Text(), nullable=False, comment="The release and a digest of its source."
        ),
        sa.Column(
            "step_seconds",
            postgresql.JSONB(astext_type=sa.Text()),
            nullable=True,
            comment="Seconds spent in each step.",
        ),
        sa.CheckConstraint(
            "status IN ('running', 'succeeded', 'failed', 'interrupted')", name="known_status"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("runs_pkey")),
        comment="One row per run of a flow or of a command that writes.",
    )
    op.create_table(
        "tickers",
        sa.Column("symbol", sa.Text(), nullable=False, comment="The ticker, as Yahoo writes it."),
        sa.Column("name", sa.Text(), nullable=True, comment="The company or instrument, where known."),
        sa.Column(
            "calendar",
            sa.Text(),
            nullable=False,
            comment="Its trading days: a market code such as XNYS, 24/7, 24/5 or weekdays.",
        ),
        sa.Column(
            "currency", sa.Text(), nullable=True, comment="The unit of its prices, case intact: GBp is pence."
        ),
        sa.Column("exchange", sa.Text(), nullable=True, comment="Yahoo's code for its exchange."),
        sa.Column(
            "instrument_type",
            sa.Text(),
            nullable=True,
            comment="EQUITY, ETF, INDEX, CURRENCY, CRYPTOCURRENCY and so on.",
        ),
        sa.Column(
            "active",
            sa.Boolean(),
            server_default=sa.text("true"),
            nullable=False,
            comment="On the watchlist. A removed ticker keeps its history.",
        ),
        sa.Column(
            "keyword",
            sa.Text(),
            nullable=True,
            comment="The Google Trends term or topic; empty until one is chosen.",
        ),
        sa.Column(
            "trends_region",
            sa.Text(),
            server_default="",
            nullable=False,
            comment="Google's region code; empty text is worldwide.",
        ),
        sa.Column(
            "trends_category",
            sa.Integer(),
            server_default="0",
            nullable=False,
            comment="Google's category number; 0 is all.",
        ),
        sa.Column(
            "news_symbol", sa.Text(), nullable=True, comment="Its symbol at marketaux, where that differs."
        ),
        sa.Column(
            "added_at",
            sa.DateTime(timezone=True),
            nullable=False,
            comment="When it first joined the watchlist.",
        ),
        sa.PrimaryKeyConstraint("symbol", name=op.f("tickers_pkey")),
        comment="One row per ticker that is, or was, on the watchlist.",
    )
    op.create_table(
        "problems",
        sa.Column("id", sa.BigInteger(), nullable=False, comment="The order in which problems were met."),
        sa.Column("run_id", sa.Integer(), nullable=False, comment="The run that met it."),
        sa.Column(
            "symbol", sa.Text(), nullable=True, comment="The ticker; empty when it concerns the whole run."
        ),
        sa.Column(
            "step",
            sa.Text(),
            nullable=False,
            comment="Where: prices, earnings, trends, news, check, train, predict, write and so on.",
        ),
        sa.Column(
            "severity",
            sa.Text(),
            nullable=False,
            comment="info, warning or error. An error makes the run end as failed.",
        ),
        sa.Column("message", sa.Text(), nullable=False, comment="What happened, and what was done about it."),
        sa.Column("date", sa.Date(), nullable=True, comment="The day of the data in question, if one."),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            nullable=False,
            comment="The 'now' of the run that recorded it.",
        ),
        sa.CheckConstraint("severity IN ('info', 'warning', 'error')", name="known_severity"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("problems_run_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("problems_pkey")),
        comment="One row per thing that went wrong or was repaired.",
    )
    op.create_index(op.f("problems_run_id_idx"), "problems", ["run_id"], unique=False)
