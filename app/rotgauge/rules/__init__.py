"""Reads the instructions in a context into rules, finds their conflicts, and tests replies against them.

Rules about the text of a reply go through one pipeline:

    text -> Sentence -> Clause or Order -> Constraint -> Statement -> Rule, Conflict -> Ruling

1. Text to sentences. `grammar.segments` splits each passage of a message, and leaves out code, examples and documents.
2. Sentences to orders. `grammar.splitting` and `grammar.heads` find where each order begins, and its verb and subject.
   `grammar.parser` makes it a `Clause` about the reply, and `stances.orders` an `Order` on any subject.
3. Orders to constraints. Each of the `kinds` reads a testable `Constraint` from a clause. `stances` reads an order, and
   `extract.inline` a phrase of a user's task, for conflicts only.
4. Constraints to statements. `extract.statements` adds who said it, for how long, and what limits it.
5. Statements to rules. `book` gathers those of a turn, and `conflicts` merges them into a `Rulebook`.
6. Rules to verdicts. `adherence` has each rule's kind test the reply.

Steps 1 to 4 run once for each user message, and once for each section of a prompt, whichever conversations hold it.
Step 5 runs when what is stated changes, and step 6 for each reply.

`actions` has the rules about commands and files, and `declared` those in the settings. The words of each language are
data: `lexicon/` has those about replies, and `stances/words/` those about anything else.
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
