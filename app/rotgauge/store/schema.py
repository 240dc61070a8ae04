"""The tables, in types that SQLite and PostgreSQL share. A change here needs a migration.

`turns.record` is the truth; the other columns repeat what lists sort, filter and sum by. Deleting a conversation's
row deletes all that belongs to it, but for its originals, which `originals.sweep` deletes.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData(naming_convention={"pk": "pk_%(table_name)s", "fk": "fk_%(table_name)s_%(column_0_name)s"})


def _owner(primary_key: bool = True) -> Column[str]:
    parent = ForeignKey("conversations.id", ondelete="CASCADE")
    return Column("conversation", Text, parent, primary_key=primary_key, nullable=False)


conversations = Table(
    "conversations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("started", Double, nullable=False),
    Column("updated", Double, nullable=False),
    Column("turns", Integer, nullable=False),  # 0 in a shared store, until its first turn has ended
    Column("peak_tokens", BigInteger, nullable=False),
    Column("severity", Integer, nullable=False),  # the worst so far: 0 none, 1 info, 2 warning, 3 error
    # Of the latest turn:
    Column("last_turn", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("protocol", Text, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("usable", BigInteger, nullable=False),
    Column("title", Text),
    Column("client_id", Text),
    Column("sent_tokens", BigInteger),
    Column("search", Text, nullable=False, server_default=""),  # its names and title, case-folded
    # Of all turns:
    Column("harmed_turns", Integer, nullable=False, server_default="0"),
    Index("conversations_by_time", "updated", "id"),
    Index("conversations_by_agent", "agent", "updated", "id"),
    Index("conversations_by_harm", "severity", "harmed_turns", "updated", "id"),
)

# Apart from `conversations`, so that a list does not read past kilobytes of state for each row.
states = Table(
    "states",
    metadata,
    _owner(),
    Column("updated", Double, nullable=False),
    Column("state", LargeBinary, nullable=False),  # a Conversation, as MessagePack
)

marks = Table(
    "marks",
    metadata,
    _owner(),
    Column("mark", BigInteger, primary_key=True, autoincrement=False),
    Column("added", Double, nullable=False),
    Index("marks_by_mark", "mark", "added"),
    sqlite_with_rowid=False,
)

findings = Table(
    "findings",
    metadata,
    _owner(),
    Column("code", Text, primary_key=True),
    Column("severity", Integer, primary_key=True, autoincrement=False),
    Column("since", Integer, nullable=False),
    sqlite_with_rowid=False,
)

turns = Table(
    "turns",
    metadata,
    Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", Text, nullable=False),
    _owner(primary_key=False),
    Column("number", Integer, nullable=False),  # the attempts at one turn share it
    Column("time", Double, nullable=False),
    Column("agent", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("rules_kept", Integer, nullable=False),
    Column("rules_broken", Integer, nullable=False),
    Column("treated", Boolean, nullable=False),
    Column("record", Text, nullable=False),  # a TurnRecord, as JSON
    Column("rule_list", BigInteger),  # if set, the record lacks the untested rules, which are in `rule_lists`
    Index("turns_by_id", "id", unique=True),
    Index("turns_by_conversation", "conversation", "number"),
)

rule_lists = Table(
    "rule_lists",
    metadata,
    _owner(),
    Column("id", BigInteger, primary_key=True, autoincrement=False),  # the hash of `untested`
    Column("last_turn", Integer, nullable=False),  # the number of the latest turn that has this list
    Column("untested", Text, nullable=False),  # RuleRecords as JSON, with null for each tested one
)

bodies = Table(
    "bodies",
    metadata,
    Column("turn", Text, ForeignKey("turns.id", ondelete="CASCADE"), primary_key=True),
    Column("request", LargeBinary),  # each a Zstandard frame
    Column("response", LargeBinary),
)

layouts = Table(
    "layouts",
    metadata,
    Column("turn", Text, ForeignKey("turns.id", ondelete="CASCADE"), primary_key=True),
    Column("base", Text),  # another turn of its conversation
    Column("frame", LargeBinary, nullable=False),  # a packed Layout, as a Zstandard frame with the base's as dictionary
)

segments = Table(
    "segments",
    metadata,
    _owner(),
    Column("prompt_version", Text, primary_key=True),  # empty if it is unknown
    Column("model", Text, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("started", Double, nullable=False),
    Column("sums", Text, nullable=False),  # a Segment, as JSON
    Column("instructions", LargeBinary),  # its Sentences, as a Zstandard frame of JSON
    Index("segments_by_time", "started", "agent", "model", "prompt_version"),
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)

originals = Table(
    "originals",
    metadata,
    Column("handle", Text, primary_key=True),
    Column("body", LargeBinary, nullable=False),  # a trimmed result's UTF-8, as a Zstandard frame
)

# A holding is written before its conversation's first turn ends, so it cannot be a child of that row. It is swept.
holdings = Table(
    "holdings",
    metadata,
    Column("handle", Text, ForeignKey("originals.handle"), primary_key=True),
    Column("conversation", Text, primary_key=True),
    Column("used", Double, nullable=False),
    Index("holdings_by_conversation", "conversation"),
)

# Written before the request leaves, so like a holding it is swept.
sent_versions = Table(
    "sent_versions",
    metadata,
    Column("history", BigInteger, primary_key=True, autoincrement=False),
    Column("version", BigInteger, primary_key=True, autoincrement=False),
    Column("conversation", Text, nullable=False),  # empty if none of its requests was analysed in time
    Column("used", Double, nullable=False),
    Column("delta", LargeBinary),  # a Delta, as MessagePack
    Index("sent_versions_by_conversation", "conversation"),
)

judge_answers = Table(
    "judge_answers",
    metadata,
    Column("key", Text, primary_key=True),  # SHA-256 of the judge's name and the prompt
    Column("answer", Text, nullable=False),  # JSON
    Column("conversation", Text),  # for an answer about a reply or a summary
    Column("time", Double, nullable=False),
    Index("judge_answers_by_time", "time"),
    Index("judge_answers_by_conversation", "conversation"),
)

deletions = Table(
    "deletions",
    metadata,
    Column("conversation", Text, primary_key=True),
    Column("time", Double, nullable=False),
    Index("deletions_by_time", "time"),
)

mutes = Table(
    "mutes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("added", Double, nullable=False),
    Column("mute", Text, nullable=False),  # a Mute, as JSON
)

backlogs = Table(
    "backlogs",
    metadata,
    Column("process", Text, primary_key=True),
    Column("updated", Double, nullable=False),
    Column("oldest", Text, nullable=False),  # JSON: the time of each agent's oldest turn that awaits analysis
)
