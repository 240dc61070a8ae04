"""Rules about what an agent does: its commands, its files, the order of its steps and the shape of its replies.

    text ─ reading ─▶ sentences ─ literals, frames, clauses ─▶ constraints ─ book ─▶ rules and conflicts
    a reply's actions ─ matching, consent, verdicts ─▶ verdicts

`tables` converts a constraint to and from TOML. The frames and all words are data, in `data/`.
"""
