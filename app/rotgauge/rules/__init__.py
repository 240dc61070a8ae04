"""Reads the instructions in a context into rules, finds their conflicts, and tests replies against them.

Rules about the text of a reply go through one pipeline. Steps 1 to 3 run once for each message, step 4 when a turn's
instructions change, and step 5 for each reply.

1. Text to sentences. `extract.statements` takes each passage of a message with its author, and `grammar.segments` finds
   its `Sentence`s, without code, examples and pasted documents.
2. Sentences to constraints. `grammar.parser` finds a sentence's orders (`Clause`), and each of the `kinds` reads its
   `Constraint` from them. `stances` reads orders on any other subject, and `extract.inline` what a user asks for in
   passing. Those two serve conflicts only.
3. Constraints to statements. `extract.statements` adds who said it, for how long, and whether the text around it limits
   it (`extract.context`).
4. Statements to rules. `book` gathers a turn's `Statement`s, and `conflicts` merges them into a `Rulebook`.
5. Rules to verdicts. `adherence` has each rule's kind test the reply.

`actions` has the rules about commands and files, and `declared` those in the settings. The words of each language are
data, in `lexicon/` and `stances/words/`.
"""

from rotgauge.rules.actions.book import prepare_action_rules, with_action_rules, with_remembered
from rotgauge.rules.adherence import verify_turn
from rotgauge.rules.book import in_force
from rotgauge.rules.declared import Declared, faults_in
from rotgauge.rules.describing import describe
from rotgauge.rules.directives import directives, instructions
from rotgauge.rules.extract.statements import prepare
from rotgauge.rules.restatement import restated

__all__ = [
    "Declared",
    "describe",
    "directives",
    "faults_in",
    "in_force",
    "instructions",
    "prepare",
    "prepare_action_rules",
    "restated",
    "verify_turn",
    "with_action_rules",
    "with_remembered",
]
