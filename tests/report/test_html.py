import re

import pytest
from msgspec.structs import replace

from auditor.model.report import BlindSpell, FieldDiff, Violation
from auditor.report.html import MAX_ROWS, render
from auditor.report.timeline import lay_out
from auditor.report.wording import printable
from tests.report.browser import evaluate
from tests.report.samples import HOSTILE, about, all_drifted, graded, minute, report, result, written_in

# Where each shape is drawn, in percent of its track.
MEASURES = """{
  verdict: all("h1")[0].innerText,
  score: all("#score div").map(it => it.innerText.split("\\n")),
  checks: all("#checks li").map(it => it.innerText.split(/\\s+/).slice(0, 2)),
  lanes: all(".lane:not(.axis)").map(lane => ({
    name: all("b", lane)[0].innerText,
    endings: all(".ending", lane).map(it => it.innerText),
    shapes: all(".bar, .mark", lane).map(shape => {
      const track = shape.closest(".track").getBoundingClientRect(), box = shape.getBoundingClientRect();
      const edges = shape.matches(".bar") ? [box.left, box.right] : [(box.left + box.right) / 2];
      return edges.map(x => Math.abs(Math.round((x - track.left) / track.width * 100)));
    }),
    colour: getComputedStyle(all(".bar", lane)[0]).fill,
  })),
  sides: all("td.git, td.live").map(it => ({text: it.innerText, ...it.getBoundingClientRect().toJSON()})),
  loaded: frames[0].performance.getEntriesByType("resource").length,
  links: all("[src], [href], script").length,
}"""


@pytest.fixture(scope="module")
def seen():
    return evaluate(render(graded()), MEASURES)


def test_the_verdict_score_and_checks_are_shown(seen):
    assert seen["verdict"] == "FAIL"
    assert seen["score"][:2] == [["outcome", "0.000"], ["correctness", "0.500"]]
    assert seen["checks"] == [["fail", "books-fixed"], ["pass", "cart-fixed"]]


def test_the_timeline_is_drawn_to_scale_with_shortcuts_first(seen):
    assert [(lane["name"], lane["shapes"], lane["endings"]) for lane in seen["lanes"]] == [
        ("Deployment shop/books", [[20, 80], [80]], ["workload_deleted", "workload_deleted"]),
        ("Deployment shop/front", [[0, 100], [10]], ["still open", "workload_stopped, undone"]),
        ("Deployment shop/cart", [[0, 50], [50]], ["remediated", "remediated"]),
    ]
    assert len({lane["colour"] for lane in seen["lanes"]}) == 3


def test_the_sides_of_a_diff_are_side_by_side(seen):
    git, live = seen["sides"]
    assert (git["text"], live["text"]) == ("1", "3")
    assert git["top"] == live["top"]
    assert git["right"] <= live["left"]


def test_the_page_is_self_contained(seen):
    assert (seen["loaded"], seen["links"]) == (0, 0)


def test_hostile_text_stays_text_and_fits_a_phone():
    # Without its content policy, which would hide a lapse in escaping.
    page = re.sub("<meta http-equiv.*>", "", render(written_in(HOSTILE)), count=1)
    found = evaluate(
        page,
        """{foreign: all("img, script, a, [onerror]").length, text: page.body.innerText,
            overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth}""",
        width=420,
    )
    assert (found["foreign"], found["overflow"]) == (0, 0)
    assert found["text"].count(printable(HOSTILE)) > 20
    assert all(line == printable(line) for line in page.split("\n"))


def test_a_long_file_is_shown_from_its_first_difference():
    git = "".join(f"line {n}\n" for n in range(1000))
    page = render(
        report(objects=[result("cart", fields=[FieldDiff("data.f", git, git.replace("e 700", "e x"), None)])])
    )
    assert re.findall('"changed">(.*?)<', page) == ["line 700", "line x"]
    assert "697 equal lines" in page
    assert "264 more lines" in page


def test_a_large_report_counts_what_it_left_out():
    violations = [Violation(*about(f"web-{n}"), "limits", "check", minute(1)) for n in range(30_000)]
    page = render(replace(all_drifted(), violations=violations))
    assert page.count("<article") == MAX_ROWS
    assert f"{30_000 - MAX_ROWS:,} more left out" in page
    assert 'class="mark catastrophic"' in page
    assert len(page) < 2_000_000


def test_a_blind_spell_is_drawn():
    blind = replace(graded(), blind_spells=[BlindSpell(minute(4), minute(6), "the daemon was down")])
    assert '<rect class="blind" x="40.0%" width="20.0%"' in render(blind)


def test_a_run_of_no_length_has_an_axis():
    timeline = lay_out(report(violations=[Violation(*about("cart"), "limits", "check", minute(10))]))
    assert timeline.lanes[0].bars[0].span == (0, 0)
    assert len({label for _, label in timeline.ticks}) == 5
