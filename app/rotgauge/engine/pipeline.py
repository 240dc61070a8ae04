"""The stages of a turn, in the order in which they run.

To add one, write a function that takes the state and sets its own fields with `state.update_turn(...)` or
`state.update_conversation(...)`, and add a line here. A stage that remembers something between turns is a method.
Mark it `prose` if it reads what was said: an overloaded proxy skims some turns, and those skip it.

Another replica may update the conversation first. The stages up to `save_request`, and those of `save`, then
run again on the conversation as it now is, so they should change nothing outside the state.
"""

from rotgauge.catalogue import Catalogue
from rotgauge.engine import active_rules, activity, images, layouts, linking, tallies, unseen_history, usage
from rotgauge.engine.checking import Checks, Remedies
from rotgauge.engine.costs import Costs
from rotgauge.engine.guard import ErrorHandler, Guard, Stage
from rotgauge.engine.judging import Judging
from rotgauge.engine.muting import Mutes, StoredMutes
from rotgauge.engine.state import ReplyState, RequestState
from rotgauge.judge.client import Judge
from rotgauge.model.originals import Originals
from rotgauge.settings import Settings


class Pipeline:
    """Builds the stages' long-lived parts, and lists the stages of each step."""

    def __init__(
        self,
        settings: Settings,
        conversations: linking.Conversations,
        judge: Judge | None,
        originals: Originals | None,
        on_error: ErrorHandler | None,
        stored_mutes: StoredMutes,
    ) -> None:
        declared = active_rules.DeclaredRules(settings)
        judging = Judging(judge)
        image_limits = images.AgentLimits(conversations.is_shared)
        pools = tallies.AgentTallies()
        mutes = Mutes(settings, stored_mutes)
        checks = Checks(Guard(on_error))
        remedies = Remedies(originals, on_error)

        self.request: tuple[Stage[RequestState], ...] = (
            Stage("images", images.follow_images),
            Stage("link", linking.find_rewrite),
            Stage("link", linking.review_assembly),
            Stage("link", active_rules.note_unread_prose),
            Stage("rules", active_rules.read_rules, prose=True),
            Stage("link", active_rules.add_request_to_ledger, prose=True),
            Stage("rules", active_rules.add_remembered_rules, prose=True),
            Stage("rules", declared.add, prose=True),
            Stage("rules", active_rules.mark_restated_rules, prose=True),
            Stage("judge", judging.add_to_rulebook, prose=True),
            Stage("judge", judging.note_summary, prose=True),
            Stage("link", conversations.save_request, required=True),
            Stage("images", image_limits.exchange),
            Stage("rules", pools.add_to_turn, prose=True),
            Stage("check", activity.add_request, prose=True),
            Stage("check", checks.check_request),
            Stage("remedy", remedies.apply, prose=True),
            Stage("check", mutes.lower_findings),
        )
        """`Engine.begin` runs these on the linked request."""

        self.reply: tuple[Stage[ReplyState], ...] = (
            Stage("reply", usage.read_usage),
            Stage("reply", unseen_history.mark_partial),
            Stage("judge", judging.add_to_rulebook, prose=True),  # the judge may have answered meanwhile
            Stage("rules", active_rules.verify_reply, prose=True),
            Stage("check", mutes.mark_rules, prose=True),
            Stage("link", linking.find_provider_compaction),
            Stage("check", activity.add_reply, prose=True),
            Stage("check", checks.recheck_request),
            Stage("check", checks.check_reply),
            Stage("check", mutes.lower_findings),
            Stage("judge", judging.start_review, prose=True),
            Stage("check", mutes.lower_review),
            Stage("report", Costs(Catalogue(settings.models)).add),
        )
        """`Engine.finish` runs these if there is a reply, which is then in `state.turn.reply`."""

        self.save: tuple[Stage[ReplyState], ...] = (
            Stage("report", conversations.close_turn, required=True),
            Stage("report", usage.learn_correction),
            Stage("report", tallies.count_verdicts),
            Stage("report", layouts.note_tools_called),
            Stage("link", active_rules.add_reply_to_ledger, prose=True),
            Stage("report", activity.save),
            Stage("report", conversations.save_reply, required=True),
            Stage("report", pools.count_verdicts),
        )
        """Then these, with or without a reply, to update `state.conversation` for the next turn."""
