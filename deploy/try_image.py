"""Run inside the image by scripts/check-image, with the output of `buildah inspect` as its argument."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psycopg

from rotgauge.scripted import ScriptedUpstream


def require(holds: object, claim: str) -> None:
    if not holds:
        sys.exit(f"error: expected that {claim}.")
    print(f"ok: {claim}", flush=True)


def main(config: dict) -> None:
    require(os.getuid() != 0, "it does not run as root")
    require(psycopg.pq.__impl__ == "binary", "the PostgreSQL driver loads, with its own libpq")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # The container may share the machine's network.
    os.environ.update(ROTGAUGE_HOST="127.0.0.1", ROTGAUGE_PORT=str(port), no_proxy="*")

    def healthy() -> bool:
        return subprocess.run(config["Healthcheck"]["Test"][1:], capture_output=True).returncode == 0

    require(not healthy(), "the health check fails with no proxy")
    with (
        ScriptedUpstream(lambda _: "Hello from the model.") as upstream,
        subprocess.Popen([*config["Entrypoint"], *config["Cmd"], "--upstream", upstream.url]) as proxy,
    ):
        try:
            deadline = time.monotonic() + 120
            while proxy.poll() is None and time.monotonic() < deadline and not healthy():
                time.sleep(0.5)
            require(healthy(), "the health check passes once the proxy runs")
            body = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello."}]}
            reply = httpx.post(f"http://127.0.0.1:{port}/v1/chat/completions", json=body, timeout=60)
            require("Hello from the model." in reply.text, "a request is relayed")
            proxy.terminate()
            require(proxy.wait(60) == 0, "SIGTERM stops it with status 0")
        finally:
            proxy.kill()
    require(any(Path("/data").iterdir()), "the store is in /data")
    demo = subprocess.run([*config["Entrypoint"], "demo", "--exit"], stdout=subprocess.PIPE, text=True)
    require(demo.returncode == 0 and "newest-image-dropped" in demo.stdout, "the demo finds the dropped screenshot")


if __name__ == "__main__":
    main(json.loads(sys.argv[1])["Docker"]["config"])
