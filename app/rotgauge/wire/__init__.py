"""Parses and edits the bodies of OpenAI's, Anthropic's and Google's APIs. No other package knows their JSON."""

from rotgauge.wire.apis import api_for, guess_api
from rotgauge.wire.betas import betas_for
from rotgauge.wire.draft import UnsafeEdit
from rotgauge.wire.editing import Revision, apply_edits
from rotgauge.wire.errors import error_body
from rotgauge.wire.glance import may_hold_images, model_in
from rotgauge.wire.hosted_tools import remove_hosted_tools
from rotgauge.wire.reader import Reader
from rotgauge.wire.replaying import for_sampling, without_last_cache_marker, without_signed_reasoning
from rotgauge.wire.replies import read_reply
from rotgauge.wire.signed import SignedRequest, counted_api
from rotgauge.wire.sse import EndWatch

__all__ = [
    "EndWatch",
    "Reader",
    "Revision",
    "SignedRequest",
    "UnsafeEdit",
    "api_for",
    "apply_edits",
    "betas_for",
    "counted_api",
    "error_body",
    "for_sampling",
    "guess_api",
    "may_hold_images",
    "model_in",
    "read_reply",
    "remove_hosted_tools",
    "without_last_cache_marker",
    "without_signed_reasoning",
]
