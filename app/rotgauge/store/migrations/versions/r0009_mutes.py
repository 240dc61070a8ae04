"""The mutes that users make on the pages and through the API."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "mutes",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("added", sa.Double, nullable=False),
        sa.Column("mute", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_mutes"),
    )
