"""What the list of conversations shows, searches and sorts by: the title, the client's id, the size sent, and harm."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("conversations", sa.Column("title", sa.Text))
    op.add_column("conversations", sa.Column("client_id", sa.Text))
    op.add_column("conversations", sa.Column("sent_tokens", sa.BigInteger))
    op.add_column("conversations", sa.Column("search", sa.Text, nullable=False, server_default=""))
    op.add_column("conversations", sa.Column("harmed_turns", sa.Integer, nullable=False, server_default="0"))
    # Of earlier turns, only the broken rules can be counted without decoding every record.
    op.execute(
        "UPDATE conversations SET search = lower(id || ' ' || agent || ' ' || model), harmed_turns = "
        "(SELECT count(*) FROM turns WHERE turns.conversation = conversations.id AND rules_broken > 0)"
    )
    op.drop_index("conversations_by_severity", "conversations")
    op.create_index("conversations_by_harm", "conversations", ["severity", "harmed_turns", "updated", "id"])
