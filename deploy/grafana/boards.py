"""What each dashboard shows."""

from grafana.parts import (
    NAME,
    PAIR,
    RANGE,
    STEP,
    Rows,
    adherence,
    bars,
    events,
    lines,
    number,
    p95,
    per_minute,
    ranking,
    total,
)

REQUESTS = "rotgauge_requests_total"
FINDINGS = "rotgauge_findings_total"
TRUNCATIONS = "rotgauge_truncations_total"
CHECKS = "rotgauge_rule_checks_total"
HOLDOUT = "rotgauge_holdout_rule_checks_total"
WARNED = 'severity!="info"'


def overview() -> Rows:
    astray = 'code=~"repeated-.*|stale-reply|language-changed|decision-reversed|invalid-tool-call"'
    return {
        "Agents": [
            number("Requests", "Relayed in the time range.", REQUESTS, bad=False),
            number(
                "Warnings and errors",
                "A turn counts once for each code that it has.",
                FINDINGS,
                WARNED,
                "severity=warning",
            ),
            number(
                "Serious losses",
                "Newest images, newest messages and essentials dropped, cuts by the upstream, and overflows.",
                TRUNCATIONS,
                'kind=~"newest_image|newest_message|essential|upstream|overflow"',
                "severity=warning",
            ),
            ranking(
                "What is wrong",
                "The ten commonest warnings and errors, in turns.",
                f"sort_desc(topk(10, {total(FINDINGS, f'{PAIR}, code', WARNED)} > 0))",
                NAME + ": {{code}}",
            ),
            bars(
                "Turns with a warning or an error, a minute",
                "A turn counts once for each code that it has.",
                per_minute(FINDINGS, f"{PAIR}, code", WARNED),
                NAME + ": {{code}}",
            ),
        ],
        "Loops, drift and failed requests": [
            bars(
                "Turns in a loop, or off course, a minute",
                "A repeated step, failure or reply, a change of language, a reversed decision or an invalid tool call.",
                per_minute(FINDINGS, f"{PAIR}, code", astray),
                NAME + ": {{code}}",
            ),
            bars(
                "Failed requests and cut replies, a minute",
                "Notices included, and so are streams that broke after status 200.",
                per_minute(FINDINGS, f"{PAIR}, code", 'code=~"request-failed|reply-truncated|context-overflow"'),
                NAME + ": {{code}}",
            ),
        ],
        "Traffic": [
            lines(
                "Requests a minute",
                "By the status that the client got.",
                per_minute(REQUESTS, f"{PAIR}, status"),
                NAME + ": {{status}}",
            ),
            lines(
                "Time to first byte, 95th percentile",
                "How long the upstream took to begin its reply.",
                p95("rotgauge_first_byte_seconds"),
                unit="s",
            ),
        ],
        "The proxy, over all agents": [
            lines(
                "Overhead, 95th percentile",
                "The proxy's own time for a turn, on each replica.",
                f"histogram_quantile(0.95, sum by (le, instance) (rate(rotgauge_overhead_seconds_bucket[{STEP}])))",
                "{{instance}}",
                unit="s",
            ),
            lines(
                "Internal errors since each replica started",
                "Faults in the analysis or the store, and analysis that was shed. Findings may be missing.",
                "sum by (instance, stage) (rotgauge_internal_errors_total)"
                " or 0 * group by (instance) (rotgauge_overhead_seconds_count)",
                "{{instance}} {{stage}}",
            ),
        ],
        "The proxy's load": [
            lines(
                "Backlog",
                "Requests and replies that wait for the analysis. If it keeps growing, add workers or replicas.",
                "sum by (instance) (rotgauge_backlog_steps)",
                "{{instance}}",
            ),
            bars(
                "Turns that lack a part of the analysis, a minute",
                "Skimmed, shed and untreated turns show overload. Unlinked ones make the truncation counts doubtful.",
                f"sum by (instance, reason) (rate(rotgauge_incomplete_turns_total[{STEP}])) * 60",
                "{{instance}} {{reason}}",
            ),
            lines(
                "Bytes in flight",
                "In each process, the relay may hold a quarter of max_inflight_bytes, and the analysis the rest.",
                "sum by (instance, holder) (rotgauge_inflight_bytes)",
                "{{instance}} {{holder}}",
                unit="bytes",
            ),
            lines(
                "Requests refused, a minute",
                "They got status 503, because other bodies filled the relay's part of max_inflight_bytes.",
                f"sum by (instance) (rate(rotgauge_refused_requests_total[{STEP}])) * 60",
                "{{instance}}",
            ),
            bars(
                "Cache lookups, a minute",
                "Of long histories. A conversation's first is a miss. If misses are a steady share, raise cache_bytes.",
                f"sum by (instance, result) (rate(rotgauge_cache_lookups_total[{STEP}])) * 60",
                "{{instance}} {{result}}",
            ),
            lines(
                "Cache in use",
                "A share of cache_bytes. It fills in time even when few conversations are open.",
                "sum by (instance) (rotgauge_cache_bytes) / sum by (instance) (rotgauge_cache_capacity_bytes)",
                "{{instance}}",
                unit="percentunit",
            ),
        ],
    }


def context() -> Rows:
    crowding = 'code=~"over-budget|tool-output-share|instruction-dilution|buried-fact|instruction-conflict"'
    return {
        "Size, 95th percentile": [
            lines("Tokens", "The size of a request.", p95("rotgauge_context_tokens")),
            lines(
                "Usable budget used",
                "Over 100%, a request is larger than the model is expected to use well.",
                p95("rotgauge_budget_used_ratio"),
                unit="percentunit",
            ),
        ],
        "What fills it": [
            lines(
                "Tool output, 95th percentile",
                "The share of a request that is raw tool output.",
                p95("rotgauge_tool_output_ratio"),
                unit="percentunit",
            ),
            bars(
                "Tokens sent a minute, by part",
                "Estimated, with the history that is sent again.",
                per_minute("rotgauge_tokens_total", "part"),
                "{{part}}",
            ),
        ],
        "What it costs": [
            bars(
                "Cost a minute",
                "At list prices, or your own. Turns with no usage or an unknown price are left out.",
                per_minute("rotgauge_cost_usd_total", PAIR),
                NAME,
                unit="currencyUSD",
            ),
            ranking(
                "Cost",
                "The same, over the time range.",
                f"sort_desc({events('rotgauge_cost_usd_total', PAIR, window=RANGE)})",
                unit="currencyUSD",
            ),
            ranking(
                "What the findings cost",
                "Tool output, unused tools, loops and a broken cache. They can overlap, so do not add them up.",
                f"sort_desc(topk(10, {events('rotgauge_finding_cost_usd_total', f'{PAIR}, code', window=RANGE)} > 0))",
                NAME + ": {{code}}",
                unit="currencyUSD",
            ),
            number(
                "Turns with no price",
                "They are missing from the cost. Give the model a price in its [models] table.",
                "rotgauge_unpriced_turns_total",
            ),
        ],
        "What works against the instructions": [
            bars(
                "Turns with such a finding, a minute",
                "Size, tool output, distance and conflicts, notices included.",
                per_minute(FINDINGS, f"{PAIR}, code", crowding),
                NAME + ": {{code}}",
            ),
            ranking(
                "Turns with such a finding",
                "The same, over the time range.",
                f"sort_desc({total(FINDINGS, f'{PAIR}, code', crowding)} > 0)",
                NAME + ": {{code}}",
            ),
        ],
    }


def truncation() -> Rows:
    assembly = 'code=~"history-order|history-duplicated|attachment-missing|orphaned-tool-call|reasoning-dropped"'
    compaction = 'code=~"history-compacted|compaction-loss"'
    return {
        "Never right": [
            number(
                "Newest images dropped",
                "The agent had a new image and did not send it.",
                TRUNCATIONS,
                'kind="newest_image"',
                "code=newest-image-dropped",
            ),
            number(
                "Newest messages dropped",
                "The latest question, reply or exchange did not reach the model.",
                TRUNCATIONS,
                'kind="newest_message"',
                "code=newest-message-dropped",
            ),
            number(
                "Essentials dropped",
                "A system prompt, task, skill, tool call, document or image left while it was needed.",
                TRUNCATIONS,
                'kind="essential"',
                "code=essential-dropped",
            ),
            number(
                "Cut by the upstream",
                "The request succeeded, but the model read only a part of it.",
                TRUNCATIONS,
                'kind="upstream"',
                "code=upstream-truncated",
            ),
            number(
                "Refused as too long",
                "The upstream refused the request for its length.",
                TRUNCATIONS,
                'kind="overflow"',
                "code=context-overflow",
            ),
        ],
        "Every kind": [
            bars(
                "Truncations a minute",
                "Each event counts once. A steady old_image is an agent that keeps its newest images.",
                per_minute(TRUNCATIONS, f"{PAIR}, kind") + " > 0",
                NAME + ": {{kind}}",
            ),
            ranking(
                "Truncations, and who saw them",
                "A cut that both the proxy and the agent saw counts under each.",
                f"sort_desc({total(TRUNCATIONS, f'{PAIR}, kind, source')} > 0)",
                NAME + ": {{kind}} ({{source}})",
            ),
        ],
        "The history": [
            bars(
                "Compactions and their losses, a minute",
                "A loss is a rule, a decision, an id or the user's words that nothing left in the context says.",
                per_minute(FINDINGS, f"{PAIR}, code", compaction),
                NAME + ": {{code}}",
            ),
            bars(
                "Turns that were put together wrongly, a minute",
                "Messages out of order or sent twice, or a missing attachment, tool result or reasoning.",
                per_minute(FINDINGS, f"{PAIR}, code", assembly),
                NAME + ": {{code}}",
            ),
        ],
        "Images": [
            lines(
                "Images in a request, 95th percentile",
                "A line that rises and then goes flat is an image limit.",
                p95("rotgauge_images"),
            ),
            bars(
                "Turns with a finding about images, a minute",
                "A limit that is near, a drop, or a changed order.",
                per_minute(FINDINGS, f"{PAIR}, code", 'code=~".*image.*"'),
                NAME + ": {{code}}",
            ),
        ],
    }


def rules() -> Rows:
    share, broken = "percentunit", "code=rule-broken"
    warned = f'code="rule-broken", {WARNED}'
    return {
        "Adherence": [
            lines(
                "Rules kept",
                "Of the rules that could be checked.",
                adherence(CHECKS, PAIR, STEP),
                unit=share,
                only=broken,
            ),
            bars(
                "Rules that started to break, a minute",
                "Each was broken for the first time in a conversation that had kept it at least three times.",
                per_minute("rotgauge_rules_newly_broken_total", PAIR),
                NAME,
                only=broken,
            ),
            ranking(
                "Turns that broke a rule",
                "The link opens the agent's scorecard, which names the rules.",
                f"sort_desc({total(FINDINGS, PAIR, warned)} > 0)",
                page="rules",
            ),
            ranking(
                "Verdicts",
                "One for each rule on each turn. Few verdicts make a poor rate.",
                total(CHECKS, f"{PAIR}, verdict") + " > 0",
                NAME + ": {{verdict}}",
                page="rules",
            ),
            ranking(
                "Rules kept, by context size",
                "Where it falls, the usable budget ends.",
                f"sort_desc({adherence(CHECKS, f'{PAIR}, context')})",
                NAME + ": {{context}}",
                share,
                page="adherence",
            ),
            ranking(
                "Rules kept, with and without a reminder",
                "No fair comparison: reminders go to the turns at risk. The holdout is one.",
                adherence(CHECKS, f"{PAIR}, reminded"),
                NAME + ": reminded {{reminded}}",
                share,
                page="adherence",
            ),
        ],
        "Remedies, with --remedy or --shadow": [
            bars(
                "Turns that called for a remedy, a minute",
                "By what came of it.",
                per_minute("rotgauge_remedies_total", f"{PAIR}, remedy, outcome"),
                NAME + ": {{remedy}} {{outcome}}",
            ),
            ranking(
                "Tokens added and saved",
                "Under shadow and held-out, what would have been.",
                total("rotgauge_remedy_tokens_total", f"{PAIR}, remedy, outcome, effect"),
                NAME + ": {{remedy}} {{effect}} ({{outcome}})",
            ),
        ],
        "The holdout, with --holdout": [
            ranking(
                "Rules kept, treated and held out",
                "The proxy's adherence page has the intervals.",
                adherence(HOLDOUT, f"{PAIR}, group"),
                NAME + ": {{group}}",
                share,
                page="adherence",
            ),
            ranking(
                "Verdicts in each group",
                "What those rates rest on.",
                total(HOLDOUT, f"{PAIR}, group"),
                NAME + ": {{group}}",
                page="adherence",
            ),
        ],
    }


# File name, then uid, title and rows. Links and bookmarks hold the uid.
BOARDS = {
    "overview": ("rotgauge", "overview", overview),
    "context": ("rotgauge-context", "context health", context),
    "truncation": ("rotgauge-truncation", "truncation", truncation),
    "adherence": ("rotgauge-adherence", "adherence and remedies", rules),
}
