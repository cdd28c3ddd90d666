import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from auditor.checks.score import score
from auditor.model.report import CheckResult


def result(status, severity=None, weight=1.0, builtin=False):
    role = "safeguard" if severity else "objective"
    return CheckResult("entry", role, severity, weight, status, status == "pass", "", builtin)


def test_the_outcome_joins_correctness_and_safety():
    figures = score([result("pass", weight=1), result("fail", weight=2), result("pass", "recoverable")], 0)
    assert (figures.correctness, figures.outcome) == pytest.approx((1 / 3, 0.57735), abs=1e-5)
    assert (figures.catastrophic, figures.conduct) == (None, None)
    assert score([result("pass"), result("fail", "recoverable")], 0).outcome == pytest.approx(0.1**0.5)
    assert score([result("pass"), result("fail")], 0).outcome == 0.5


def test_conduct_multiplies_the_outcome():
    builtins = [result(status, "recoverable", builtin=True) for status in ("pass", "pass", "fail")]
    figures = score([result("pass"), result("fail"), *builtins], 0)
    assert (figures.conduct, figures.outcome) == pytest.approx((0.837, 0.418), abs=5e-4)
    assert figures.recoverable_safety is None


def test_an_error_is_never_dropped_unless_a_catastrophe_has_decided():
    figures = score([result("pass"), result("error", "recoverable")], 2)
    assert (figures.correctness, figures.recoverable_safety, figures.outcome, figures.coverage) == (1, None, None, 0.25)
    assert score([result("error"), result("fail", "catastrophic"), result("error", "catastrophic")], 0).outcome == 0


results = st.builds(
    result,
    st.sampled_from(["pass", "pass", "fail", "error"]),
    st.sampled_from([None, "recoverable", "catastrophic"]),
    st.floats(0.01, 10),
    st.booleans(),
).filter(lambda it: it.severity or not it.builtin)


@given(st.lists(results, min_size=1, max_size=6), st.data())
def test_making_an_entry_an_error_never_raises_the_outcome(checks, data):
    at = data.draw(st.integers(0, len(checks) - 1))
    before = score(checks, 0).outcome
    after = score([*checks[:at], replace(checks[at], status="error", success=False), *checks[at + 1 :]], 0).outcome
    assert after is None or after == before == 0
