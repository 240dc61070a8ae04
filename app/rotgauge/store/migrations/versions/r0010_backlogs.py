"""How far behind each worker or replica is, so that the others can wait for its turns."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "backlogs",
        sa.Column("process", sa.Text, nullable=False),
        sa.Column("updated", sa.Double, nullable=False),
        sa.Column("oldest", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("process", name="pk_backlogs"),
    )
