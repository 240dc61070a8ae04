"""The rules without a verdict, which a conversation's turns share. Earlier records stay whole."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("turns", sa.Column("rule_list", sa.BigInteger))
    op.create_table(
        "rule_lists",
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("id", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("last_turn", sa.Integer, nullable=False),
        sa.Column("untested", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("conversation", "id", name="pk_rule_lists"),
        sa.ForeignKeyConstraint(
            ["conversation"], ["conversations.id"], name="fk_rule_lists_conversation", ondelete="CASCADE"
        ),
    )
