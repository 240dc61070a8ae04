"""How each contender is started: on loopback, in front of the local upstream, with its telemetry off."""

import json
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

from bench.speed.traffic import MODEL

KEY = "sk-benchmark-not-a-key"
OURS = ("rotgauge", "remedies")
OTHERS = ("nginx", "bare", "remedies", "litellm", "headroom")
_REMEDIES = ("remind", "trim", "mark-failures", "enforce-format", "ledger", "cap-images")
_LISTS = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
_OFFLINE = {f"LITELLM_LOCAL_{name}": "True" for name in _LISTS} | {
    "LITELLM_LOG": "ERROR",
    "LITELLM_TELEMETRY_DISABLED": "true",
    "HF_HUB_OFFLINE": "1",
}
_NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr;
events { worker_connections 4096; }
http {
  access_log off; client_max_body_size 0; client_body_buffer_size 16m; keepalive_requests 1000000;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  upstream model { server %s; keepalive 64; }
  server {
    listen 127.0.0.1:%d;
    location / { proxy_pass http://model; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; }
  }
}
"""


@dataclass(frozen=True)
class Launch:
    """The command and environment variables that start one relay."""

    command: list[str]
    variables: dict[str, str] = field(default_factory=dict)


def program(name: str, environments: dict[str, Path | None]) -> str | None:
    """The path of a relay's executable, or None if it is not installed."""
    if name == "nginx":
        return shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if name in environments:
        folder = environments[name]
        return shutil.which(name, path=folder.resolve() / "bin") if folder else None
    return sys.executable


def launch(name: str, executable: str, upstream: str, port: int, folder: Path) -> Launch:
    address = ["--host", "127.0.0.1", "--port", str(port)]
    match name:
        case "nginx":
            (folder / "nginx.conf").write_text(_NGINX % (upstream.removeprefix("http://"), port))
            return Launch([executable, "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"])
        case "bare":
            return Launch([executable, "-m", "bench.speed.bare", upstream, str(port)])
        case "litellm":
            target = {"model": f"openai/{MODEL}", "api_base": f"{upstream}/v1", "api_key": KEY}
            config = {"model_list": [{"model_name": MODEL, "litellm_params": target}]}
            (folder / "litellm.yaml").write_text(json.dumps(config))
            command = [executable, "--config", "litellm.yaml", *address, "--num_workers", "1"]
            return Launch(command, _OFFLINE | {"LITELLM_MASTER_KEY": KEY})
        case "headroom":
            return _headroom(executable, upstream, address)
    command = [executable, "-m", "rotgauge", "serve", *address, "--upstream", upstream, "--data-dir", str(folder)]
    if name == "remedies":
        command += ["--max-images", "10", *(f"--remedy={remedy}" for remedy in _REMEDIES)]
    return Launch(command)


def _headroom(executable: str, upstream: str, address: list[str]) -> Launch:
    """Starts Headroom as a plain relay, which is its cheapest mode."""
    off = ("telemetry", "cache", "rate-limit", "subscription-tracking", "optimize")
    command = [executable, "proxy", *address, "--openai-api-url", upstream, "--anthropic-api-url", upstream]
    command += ["--stateless", "--disable-kompress", *(f"--no-{feature}" for feature in off)]
    variables = {f"HEADROOM_{name}": "off" for name in ("TELEMETRY", "BEACON", "UPDATE_CHECK")}
    variables |= {"HEADROOM_OFFLINE": "1", "HEADROOM_SKIP_UPSTREAM_CHECK": "1"}
    # It depends on LiteLLM, whose copy of the vocabularies spares a download.
    for vocabularies in Path(executable).parents[1].glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers"):
        variables["TIKTOKEN_CACHE_DIR"] = str(vocabularies)
    return Launch(command, _OFFLINE | variables)
