"""The edits that replies were signed over."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "sent_versions",
        sa.Column("history", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("version", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("used", sa.Double, nullable=False),
        sa.Column("delta", sa.LargeBinary),
        sa.PrimaryKeyConstraint("history", "version", name="pk_sent_versions"),
    )
    op.create_index("sent_versions_by_conversation", "sent_versions", ["conversation"])
