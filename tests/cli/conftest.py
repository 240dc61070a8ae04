import pytest
from typer.testing import CliRunner

from rotgauge.cli.application import app


@pytest.fixture
def rotgauge(tmp_path, monkeypatch):
    """Runs a command in an empty folder. An exception that escapes it fails the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return lambda *arguments, **keywords: CliRunner().invoke(app, arguments, catch_exceptions=False, **keywords)
