"""The judge's answers, so that a restart or another replica need not ask again."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "judge_answers",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("answer", sa.Text, nullable=False),
        sa.Column("conversation", sa.Text),
        sa.Column("time", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_judge_answers"),
    )
    op.create_index("judge_answers_by_time", "judge_answers", ["time"])
    op.create_index("judge_answers_by_conversation", "judge_answers", ["conversation"])
