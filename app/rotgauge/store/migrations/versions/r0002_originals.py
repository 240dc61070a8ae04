"""The originals of trimmed results, and the secret that their handles are made with."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    table = op.create_table(
        "secrets",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("value", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_secrets"),
    )
    op.bulk_insert(table, [{"name": "handles", "value": secrets.token_bytes(32)}])
    op.create_table(
        "originals",
        sa.Column("handle", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("handle", name="pk_originals"),
    )
    op.create_table(
        "holdings",
        sa.Column("handle", sa.Text, nullable=False),
        sa.Column("conversation", sa.Text, nullable=False),
        sa.Column("used", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("handle", "conversation", name="pk_holdings"),
        sa.ForeignKeyConstraint(["handle"], ["originals.handle"], name="fk_holdings_handle"),
    )
