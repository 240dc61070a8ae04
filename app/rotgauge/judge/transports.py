"""The two ways to reach a judge: an HTTP endpoint, and a command that reads its prompt on standard input.

A command is killed with its children at the time limit. Should its prompts reach the proxy, they are not judged.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import closing, suppress
from dataclasses import replace
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any, NamedTuple

from rotgauge.judge.prompts import Prompt
from rotgauge.settings import Settings
from rotgauge.text.unicode import well_formed
from rotgauge.upstream import ANTHROPIC_VARIABLES, OPENAI_VARIABLES, Target
from rotgauge.upstream.api_client import AnswerTooLongError, ApiClient, RequestError
from rotgauge.upstream.routes import Failure

LONGEST_ANSWER = 1024 * 1024
_MOST_OUTPUT_TOKENS = 16_000
"""The Messages API requires a limit."""
_CHARACTERS_PER_TOKEN = 4
_POLL_SECONDS = 0.1
_LOCAL = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


class JudgeError(Exception):
    """A failed call. Its message completes the sentence "The judge…", and is safe to log."""

    def __init__(self, message: str, stderr: str = "") -> None:
        super().__init__(message)
        self.stderr = stderr
        """A command's last line of error output. It may quote a prompt or a key, so only `doctor` shows it."""


class Completion(NamedTuple):
    """The judge's answer, and the tokens that it took."""

    text: str
    input_tokens: int
    output_tokens: int


def transport_for(settings: Settings) -> "Command | Endpoint":
    return Command(settings) if settings.judge_command else Endpoint(settings)


class Endpoint:
    """A Chat Completions endpoint, or Anthropic's Messages API if the URL ends in `/messages`."""

    def __init__(self, settings: Settings) -> None:
        target = Target.parse(settings.judge_url or "")
        self._is_anthropic = target.path.endswith("/messages")
        self._path = "/messages" if self._is_anthropic else "/chat/completions"
        self._target = replace(target, path=target.path.removesuffix(self._path))
        self._settings = settings
        self.name = f"at {target.origin}"
        self.identity = settings.judge_model or ""

    def complete(self, prompt: Prompt, seconds: float) -> Completion:
        headers, body = self._request(prompt)
        try:
            with closing(ApiClient(self._target, seconds, seconds)) as client:
                answer = client.post(f"/v1{self._path}", headers, json.dumps(body).encode(), LONGEST_ANSWER, seconds)
        except AnswerTooLongError:
            raise JudgeError("gave too long an answer") from None
        except RequestError as error:
            is_late = error.failure is Failure.TIMEOUT
            raise JudgeError(f"did not answer in {seconds:g} s" if is_late else error.reason) from None
        if answer.status != 200:
            hint = "; its key goes in ROTGAUGE_JUDGE_KEY" if answer.status in (401, 403) else ""
            raise JudgeError(f"answered with status {answer.status}{hint}")
        try:
            return self._completion(prompt, json.loads(answer.body))
        except (ValueError, LookupError, TypeError, AttributeError):
            api = "the Messages API" if self._is_anthropic else "Chat Completions"
            raise JudgeError(f"did not answer as {api} does") from None

    def close(self) -> None:
        """A request under way ends with the process."""

    def _request(self, prompt: Prompt) -> tuple[dict[str, str], dict[str, Any]]:
        # If the judge stands behind rotgauge, its own prompt must not be inspected.
        headers = {"content-type": "application/json", "x-rotgauge-bypass": "1"}
        key = self._settings.judge_key.get_secret_value() if self._settings.judge_key else None
        model, question = self._settings.judge_model, {"role": "user", "content": well_formed(prompt.material)}
        if self._is_anthropic:
            headers |= {"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})}
            body = {"model": model, "max_tokens": _MOST_OUTPUT_TOKENS, "system": prompt.instructions}
            return headers, {**body, "messages": [question]}
        headers |= {"authorization": f"Bearer {key}"} if key else {}
        # No temperature and no token limit: reasoning models refuse the usual names and values.
        return headers, {"model": model, "messages": [{"role": "system", "content": prompt.instructions}, question]}

    def _completion(self, prompt: Prompt, body: Any) -> Completion:
        content = (body if self._is_anthropic else body["choices"][0]["message"])["content"] or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        usage, guess = body.get("usage") or {}, _estimated(prompt, text)
        return Completion(
            text,
            max(int(usage.get("input_tokens") or usage.get("prompt_tokens") or guess.input_tokens), 0),
            max(int(usage.get("output_tokens") or usage.get("completion_tokens") or guess.output_tokens), 0),
        )


class Command:
    """Runs a program with no shell, in an empty folder, and kills it and its children at the time limit."""

    def __init__(self, settings: Settings) -> None:
        self.identity = settings.judge_command or ""
        self._program, *self._arguments = shlex.split(self.identity)
        self._port = settings.port
        self._running: set[subprocess.Popen[bytes]] = set()
        self.name = f"command {os.path.basename(self._program)}"

    def complete(self, prompt: Prompt, seconds: float) -> Completion:
        program = shutil.which(os.path.expanduser(self._program))
        if program is None:
            raise JudgeError("was not found, or may not be run")
        # Files, unlike pipes, need no reader, and a child that is left behind cannot hold them open.
        with (
            TemporaryDirectory(prefix="rotgauge-judge-", ignore_cleanup_errors=True) as folder,
            TemporaryFile() as stdin,
            TemporaryFile() as stdout,
            TemporaryFile() as stderr,
        ):
            stdin.write(well_formed(prompt.text).encode())
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    [os.path.abspath(program), *self._arguments],
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=folder,
                    env={**self._environment(), "PWD": folder},
                    start_new_session=True,
                )
            except OSError as error:
                raise JudgeError(f"could not be started ({error.strerror})") from None
            if status := self._wait(process, seconds, (stdout, stderr)):
                said = (_text(stderr) or _text(stdout)).splitlines()
                raise JudgeError(f"ended with status {status}", said[-1] if said else "")
            return _estimated(prompt, _text(stdout))

    def close(self) -> None:
        for process in self._running.copy():
            _kill(process)

    def _wait(self, process: "subprocess.Popen[bytes]", seconds: float, outputs: tuple[IO[bytes], ...]) -> int:
        deadline = time.monotonic() + seconds
        self._running.add(process)
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(min(_POLL_SECONDS, seconds))
                if any(os.fstat(output.fileno()).st_size > LONGEST_ANSWER for output in outputs):
                    raise JudgeError("gave too long an answer")
                if process.returncode is not None:
                    return process.returncode
                if time.monotonic() > deadline:
                    raise JudgeError(f"did not answer in {seconds:g} s")
        finally:
            _kill(process)
            process.wait()
            self._running.discard(process)

    def _environment(self) -> dict[str, str]:
        """Ours, without rotgauge's settings, and without a base URL that leads back to the proxy."""
        base_urls = (*OPENAI_VARIABLES, *ANTHROPIC_VARIABLES)
        return {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("ROTGAUGE_") and not (name in base_urls and self._is_proxy(value))
        }

    def _is_proxy(self, url: str) -> bool:
        try:
            target = Target.parse(url.strip())
        except ValueError:
            return False
        return target.host in _LOCAL and (target.port == self._port or target.path.startswith("/agents/"))


def _kill(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(LONGEST_ANSWER).decode(errors="replace").strip()


def _estimated(prompt: Prompt, answer: str) -> Completion:
    return Completion(answer, len(prompt.text) // _CHARACTERS_PER_TOKEN, len(answer) // _CHARACTERS_PER_TOKEN)
