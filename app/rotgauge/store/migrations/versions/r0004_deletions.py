"""The conversations that were deleted, so that a turn still on its way does not bring one back."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "deletions",
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("conversation", name="pk_deletions"),
    )
    op.create_index("deletions_by_time", "deletions", ["time"])
    op.create_index("holdings_by_conversation", "holdings", ["conversation"])
