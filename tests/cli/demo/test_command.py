import os
import re
import socket
import subprocess
import sys

import httpx


def test_it_tells_its_story_and_leaves_the_users_settings_alone(rotgauge, tmp_path, monkeypatch):
    (tmp_path / "rotgauge.toml").write_text('data_dir = "mine"\ndisable = "newest-image-dropped"')
    for name in ("ROTGAUGE_UPSTREAM", "ROTGAUGE_STORE", "HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, "http://127.0.0.1:1")
    result = rotgauge("demo", "--exit")
    assert (result.exit_code, result.stderr) == (0, "")
    for text in ("upstream is scripted", 'slide 11 -> "Slide 10', "newest-image-dropped  turn 11", "No warning in 12"):
        assert text in result.stdout
    assert re.findall(r"Diagnosis: (\w+)", result.stdout) == ["step", "gradual", "step", "gradual"]
    assert not (tmp_path / "mine").exists()


def test_it_serves_on_at_a_free_port_and_cleans_up(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        env = os.environ | {"TMPDIR": str(tmp_path), "ROTGAUGE_PORT": str(taken.getsockname()[1])}
        command = [sys.executable, "-m", "rotgauge", "demo"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env, cwd=tmp_path) as process:
            try:
                urls = []
                for line in process.stdout:
                    urls += re.findall(r"http://\S+", line)
                    if "Still serving" in line:
                        break
                assert [httpx.get(url, trust_env=False).status_code for url in urls] == [200] * 4
                assert list(tmp_path.glob("rotgauge-demo-*"))
            finally:
                process.terminate()
    assert (process.returncode, list(tmp_path.glob("rotgauge-demo-*"))) == (0, [])
