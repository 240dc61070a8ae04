"""The layout of each turn's context."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "layouts",
        sa.Column("turn", sa.Text, nullable=False),
        sa.Column("base", sa.Text),
        sa.Column("frame", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("turn", name="pk_layouts"),
        sa.ForeignKeyConstraint(["turn"], ["turns.id"], name="fk_layouts_turn", ondelete="CASCADE"),
    )
