"""A real Prometheus and Alertmanager with the shipped configuration, only quicker, and on free loopback ports."""

import json
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import yaml

DEPLOY = Path(__file__).parents[2] / "deploy"


def until(condition, what):
    """Waits for something that must happen; the limit only keeps a failure from hanging."""
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


class Prometheus:
    def __init__(self, client):
        self.client = client

    def get(self, path, **params):
        try:
            response = self.client.get(f"/api/v1/{path}", params=params)
        except (httpx.NetworkError, httpx.RemoteProtocolError):  # while it starts, it may also drop a connection
            return None
        if response.status_code == 503:  # still starting
            return None
        assert response.status_code == 200, response.text
        return response.json()["data"]

    def query(self, expression):
        data = self.get("query", query=expression)
        return [(row["metric"], float(row["value"][1])) for row in data["result"]] if data else []

    def catch_up(self):
        """Waits for a scrape that began after now, and for two evaluations after it, so that one of them is whole."""
        moment = time.time()
        for series in ("up == 1 and timestamp(up)", *["timestamp(evaluated)"] * 2):
            ((_, moment),) = until(lambda query=f"{series} > {moment}": self.query(query), series)

    def firing(self):
        return {(labels["alertname"], labels.get("agent")) for labels, _ in self.query('ALERTS{alertstate="firing"}')}


@contextmanager
def scraping(program, target, folder, alertmanager=None):
    config = yaml.safe_load((DEPLOY / "prometheus.yml").read_text())
    config["global"] |= {"scrape_interval": "1s", "evaluation_interval": "250ms"}
    (job,) = config["scrape_configs"]
    job["static_configs"] = [{"targets": [target]}]
    alerting = config.pop("alerting")
    if alertmanager:
        alerting["alertmanagers"][0]["static_configs"] = [{"targets": [alertmanager]}]
        config["alerting"] = alerting
    for name in config["rule_files"]:
        rules = yaml.safe_load((DEPLOY / name).read_text())
        rules["groups"][0]["rules"].append({"record": "evaluated", "expr": "vector(1)"})
        (folder / name).write_text(yaml.safe_dump(rules))
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = free_address()
    command = [program, "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", f"--web.listen-address={address}"]
    with (
        subprocess.Popen([*command, "--log.level=warn", "--rules.alert.resend-delay=500ms"], cwd=folder) as process,
        httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as client,
    ):
        try:
            yield Prometheus(client)
        finally:
            process.kill()


@contextmanager
def webhook():
    """A stand-in for Slack. Yields its URL, and the list of the messages that it was sent."""
    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.extend(json.loads(self.rfile.read(int(self.headers["content-length"])))["attachments"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", messages
        finally:
            server.shutdown()


@contextmanager
def notifying(program, url, folder):
    config = yaml.safe_load((DEPLOY / "alertmanager.yml").read_text())
    config["route"] |= {"group_wait": "100ms", "group_interval": "1s", "receiver": "slack"}
    (slack,) = next(receiver["slack_configs"] for receiver in config["receivers"] if receiver["name"] == "slack")
    slack["api_url"] = url
    (folder / "alertmanager.yml").write_text(yaml.safe_dump(config))
    address = free_address()
    command = [program, "--config.file=alertmanager.yml", "--storage.path=alerts", f"--web.listen-address={address}"]
    with subprocess.Popen([*command, "--cluster.listen-address=", "--log.level=warn"], cwd=folder) as process:
        try:
            yield address
        finally:
            process.kill()
