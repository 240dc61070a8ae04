"""The sums of each conversation by prompt version and model, which `compare` reads."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "segments",
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("prompt_version", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("started", sa.Double, nullable=False),
        sa.Column("sums", sa.Text, nullable=False),
        sa.Column("instructions", sa.LargeBinary),
        sa.PrimaryKeyConstraint("conversation", "prompt_version", "model", name="pk_segments"),
        sa.ForeignKeyConstraint(
            ["conversation"], ["conversations.id"], name="fk_segments_conversation", ondelete="CASCADE"
        ),
    )
    op.create_index("segments_by_time", "segments", ["started", "agent", "model", "prompt_version"])
