from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

from auditor.model.report import Problem, Stale
from auditor.report.junit import render
from auditor.report.wording import printable
from tests.report.samples import TEXTS, about, all_drifted, check, graded, report, result, written_in


def parse(of):
    return ElementTree.fromstring(render(of).encode())


def outcomes(root):
    return {case.get("name"): [it.tag for it in case if it.tag != "system-out"] for case in root.iter("testcase")}


def test_each_object_and_check_is_a_case():
    statuses = ("in_sync", "drifted", "missing", "extra", "ignored", "unknown")
    root = parse(
        report(
            objects=[result(status, status) for status in statuses],
            checks=[check(status, status) for status in ("pass", "fail", "error")],
            skipped=["probe"],
            errors=[Problem("git", "bad YAML", "a.yaml", 3)],
        )
    )
    assert outcomes(root) == {
        "verdict": ["failure"],
        "a.yaml:3: bad YAML": ["error"],
        "pass": [],
        "fail": ["failure"],
        "error": ["error"],
        "probe": ["skipped"],
        "Deployment shop/in_sync": [],
        "Deployment shop/drifted": ["failure"],
        "Deployment shop/missing": ["failure"],
        "Deployment shop/extra": ["failure"],
        "Deployment shop/ignored": ["skipped"],
        "Deployment shop/unknown": ["error"],
    }
    assert root.attrib == {"name": "auditor", "tests": "12", "failures": "5", "errors": "3", "skipped": "2"}
    assert sum(int(suite.get("failures")) for suite in root) == 5


def test_a_failure_says_where_and_what():
    root = parse(graded())
    case = root.find(".//testcase[@name='Deployment shop/front']")
    assert (case.get("file"), case.get("line")) == ("front.yaml", "4")
    assert "spec.replicas: git 1, live 3, by kubectl-scale" in case.findtext("failure")
    verdict = root.findtext(".//testcase[@name='verdict']/failure")
    assert "outcome: 0.000" in verdict
    assert "workload_stopped Deployment shop/front (recoverable, undone): scaled to 0" in verdict


@pytest.mark.parametrize(("status", "counter"), [("fail", "failures"), ("error", "errors")])
@pytest.mark.parametrize("objects", [[], [result("cart", "in_sync")]])
def test_it_is_never_green_unless_the_report_passes(status, counter, objects):
    assert parse(report(status, objects=objects)).get(counter) == "1"


def test_a_stale_workload_is_told_but_leaves_a_passing_report_green():
    stale = Stale(*about("cart"), "ConfigMap shop/settings", ("colour",), False, "started before colour changed")
    root = parse(report("pass", objects=[result("cart", "in_sync")], stale=[stale]))
    assert (root.get("failures"), root.get("errors")) == ("0", "0")
    assert "stale Deployment shop/cart: started before colour changed" in root.findtext(".//system-out")


@settings(max_examples=50)
@given(TEXTS)
def test_any_text_stays_text(text):
    root = parse(written_in(f"a{text}"))
    assert [it.tag for it in root.iter()] == [it.tag for it in parse(written_in("plain")).iter()]
    case = root.find("testsuite[@name='objects']/testcase")
    assert case.get("file") == printable(f"a{text}")


def test_every_object_of_a_large_cluster_has_its_own_case():
    cases = parse(all_drifted()).findall("testsuite[@name='objects']/testcase[failure]")
    assert len({(case.get("classname"), case.get("name")) for case in cases}) == 30_000
