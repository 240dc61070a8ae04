import sys

from rotgauge.server import tuning


def test_a_python_without_ctypes_does_not_trim(monkeypatch):
    monkeypatch.setitem(sys.modules, "ctypes", None)
    monkeypatch.setattr(tuning, "time", None)
    assert tuning._keep_trimming() is None
