"""The conversation view: what went wrong in one conversation, and since which turn."""

from rotgauge.web.pages.conversation.view import conversation_page, conversation_part

__all__ = ["conversation_page", "conversation_part"]
