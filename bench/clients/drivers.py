"""How Claude Code and Codex are started, and how each turn of the session is written in their tools."""

import json
from dataclasses import dataclass
from pathlib import Path

from clients.session import APPENDED, TASK, Turn
from rotgauge.model.rules import Origin
from rotgauge.scripted import Received, ScriptedUpstream, ToolCall

_CUSTOM_TOOLS = ("apply_patch", "exec")


@dataclass(frozen=True)
class ClaudeCode:
    program: Path
    name = "Claude Code"
    rule_file = "CLAUDE.md"
    skill_file = ".claude/skills/changelog/SKILL.md"
    appended_origin = Origin.CLIENT  # it is joined to the client's own prompt with no mark
    environment = {
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_AUTOUPDATER": "1",
    }

    def command(self, upstream: str) -> list[str]:
        tools = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash", "Read", "Edit", "Write", "Skill"]
        return [str(self.program), "-p", TASK, "--append-system-prompt", APPENDED, *tools]

    def calls(self, turn: Turn, project: Path, is_first: bool) -> tuple[ToolCall, ...]:
        path = {"file_path": str(project / turn.subject)}
        call = {
            "run": ToolCall("Bash", {"command": turn.subject}),
            "read": ToolCall("Read", path),
            "create": ToolCall("Write", path | {"content": turn.new}),
            "edit": ToolCall("Edit", path | {"old_string": turn.old, "new_string": turn.new}),
        }[turn.op]
        return (call, ToolCall("Skill", {"skill": "changelog"})) if is_first else (call,)


@dataclass(frozen=True)
class Codex:
    program: Path
    model: str
    uses_javascript: bool
    """Codex gives some models one tool, `exec`, whose script calls the others."""
    rule_file = "AGENTS.md"
    skill_file = ".agents/skills/changelog/SKILL.md"
    appended_origin = Origin.OWN
    environment = {"SCRIPTED_KEY": "dummy"}

    @property
    def name(self) -> str:
        return "Codex with JavaScript" if self.uses_javascript else "Codex"

    def command(self, upstream: str) -> list[str]:
        config = {
            "model_provider": "scripted",
            "model_providers.scripted.name": "scripted",
            "model_providers.scripted.base_url": f"{upstream}/v1",
            "model_providers.scripted.env_key": "SCRIPTED_KEY",
            "model_providers.scripted.wire_api": "responses",
            "developer_instructions": APPENDED,
            "otel.exporter": "none",
            "otel.metrics_exporter": "none",
            # A login shell would reset PATH, and find the real programs before the stubs.
            **dict.fromkeys(("allow_login_shell", "features.shell_snapshot"), False),
            **dict.fromkeys(("analytics.enabled", "feedback.enabled", "check_for_update_on_startup"), False),
            **dict.fromkeys(("features.plugins", "features.apps"), False),
        }
        overrides = [word for key, value in config.items() for word in ("-c", f"{key}={json.dumps(value)}")]
        options = ["-m", self.model, "-s", "workspace-write", "--skip-git-repo-check"]
        return [str(self.program), "exec", *overrides, *options, f"{TASK} $changelog"]

    def calls(self, turn: Turn, project: Path, is_first: bool) -> tuple[ToolCall, ...]:
        arguments: dict[str, str] | str
        if turn.op in ("run", "read"):
            command = turn.subject if turn.op == "run" else f"sed -n '1,200p' {turn.subject}"
            name, arguments = "exec_command", {"cmd": command, "workdir": str(project)}
        else:
            header = f"Add File: {turn.subject}" if turn.op == "create" else f"Update File: {turn.subject}\n@@"
            lines = [*(f"-{line}" for line in turn.old.splitlines()), *(f"+{line}" for line in turn.new.splitlines())]
            name, arguments = "apply_patch", "\n".join(["*** Begin Patch", f"*** {header}", *lines, "*** End Patch"])
        if self.uses_javascript:
            script = f"const given = {json.dumps(arguments)};\ntext(JSON.stringify(await tools.{name}(given)));"
            name, arguments = "exec", script
        return (ToolCall(name, {"input": arguments} if isinstance(arguments, str) else arguments),)


class Upstream(ScriptedUpstream):
    """Sends calls of Codex's custom tools as such. The scripted replies know only function calls."""

    def answer(self, path: str, headers: dict[str, str], raw: bytes) -> tuple[int, str, list[bytes]]:
        status, content_type, chunks = super().answer(path, headers, raw)
        if not chunks[-1].startswith(b"event: response.completed"):
            return status, content_type, chunks
        response = json.loads(chunks[-1].partition(b"data: ")[2])["response"]
        for item in response["output"]:
            if item.get("name") in _CUSTOM_TOOLS:
                item |= {"type": "custom_tool_call", "input": json.loads(item.pop("arguments"))["input"]}
        events = [{"type": "response.output_item.done", "item": item} for item in response["output"]]
        events.append({"type": "response.completed", "response": response})
        return status, content_type, [chunks[0], *(f"data: {json.dumps(event)}\n\n".encode() for event in events)]


def is_agents_turn(received: Received) -> bool:
    """Clients also ask for titles and the like, without tools."""
    return b"exec_command" in received.raw or any(tool.name == "Bash" for tool in received.context.toolbox.tools)
