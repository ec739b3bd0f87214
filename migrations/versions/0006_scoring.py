"""Scores, and the views that analysts read."""

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    pass
