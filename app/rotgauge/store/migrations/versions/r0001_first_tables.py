"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _owned_by(parent: str, table: str, column: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "conversations",
        *_required(id=sa.Text, agent=sa.Text, started=sa.Double, updated=sa.Double, turns=sa.Integer),
        *_required(peak_tokens=sa.BigInteger, severity=sa.Integer, last_turn=sa.Text, model=sa.Text),
        *_required(protocol=sa.Text, tokens=sa.BigInteger, usable=sa.BigInteger),
        sa.PrimaryKeyConstraint("id", name="pk_conversations"),
    )
    op.create_index("conversations_by_time", "conversations", ["updated", "id"])
    op.create_index("conversations_by_agent", "conversations", ["agent", "updated", "id"])
    op.create_index("conversations_by_severity", "conversations", ["severity", "updated", "id"])
    op.create_table(
        "states",
        *_required(conversation=sa.Text, updated=sa.Double, state=sa.LargeBinary),
        sa.PrimaryKeyConstraint("conversation", name="pk_states"),
        _owned_by("conversations", "states", "conversation"),
    )
    op.create_table(
        "marks",
        *_required(conversation=sa.Text, mark=sa.BigInteger, added=sa.Double),
        sa.PrimaryKeyConstraint("conversation", "mark", name="pk_marks"),
        _owned_by("conversations", "marks", "conversation"),
        sqlite_with_rowid=False,
    )
    op.create_index("marks_by_mark", "marks", ["mark", "added"])
    op.create_table(
        "findings",
        *_required(conversation=sa.Text, code=sa.Text, severity=sa.Integer, since=sa.Integer),
        sa.PrimaryKeyConstraint("conversation", "code", "severity", name="pk_findings"),
        _owned_by("conversations", "findings", "conversation"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "turns",
        *_required(seq=sa.BigInteger().with_variant(sa.Integer, "sqlite"), id=sa.Text, conversation=sa.Text),
        *_required(number=sa.Integer, time=sa.Double, agent=sa.Text, model=sa.Text, tokens=sa.BigInteger),
        *_required(rules_kept=sa.Integer, rules_broken=sa.Integer, treated=sa.Boolean, record=sa.Text),
        sa.PrimaryKeyConstraint("seq", name="pk_turns"),
        _owned_by("conversations", "turns", "conversation"),
    )
    op.create_index("turns_by_id", "turns", ["id"], unique=True)
    op.create_index("turns_by_conversation", "turns", ["conversation", "number"])
    op.create_table(
        "bodies",
        *_required(turn=sa.Text),
        sa.Column("request", sa.LargeBinary),
        sa.Column("response", sa.LargeBinary),
        sa.PrimaryKeyConstraint("turn", name="pk_bodies"),
        _owned_by("turns", "bodies", "turn"),
    )
