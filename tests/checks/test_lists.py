from rotgauge.checks import JUDGES_CHECKS, REPLY_CHECKS, REQUEST_CHECKS
from rotgauge.model.findings import Code


def test_every_code_has_one_check_with_its_page():
    checks = REQUEST_CHECKS + REPLY_CHECKS + JUDGES_CHECKS
    assert sorted(check.code for check in checks) == sorted(Code)
    for check in checks:
        assert check.run.__module__.endswith(check.code.replace("-", "_"))
        assert "Fix:" in check.doc
