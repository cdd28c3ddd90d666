import copy

from hypothesis import given
from hypothesis import strategies as st

from auditor.drift.diff import diff, spell
from auditor.drift.types import FREE_FORM
from auditor.model.values import identical

scalars = st.booleans() | st.integers(0, 2) | st.sampled_from(["", "1", "a"])
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, min_size=1, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
    max_leaves=12,
)


@given(values)
def test_a_value_does_not_differ_from_itself(value):
    assert diff(value, copy.deepcopy(value), FREE_FORM) == []


@given(values, values)
def test_without_a_schema_every_difference_is_found_in_both_directions(one, other):
    assert bool(diff(one, other, FREE_FORM)) == bool(diff(other, one, FREE_FORM)) == (not identical(one, other))


def test_keys_with_dots_are_spelled_as_in_specs():
    [difference] = diff({"labels": {}}, {"labels": {"example.com/tier": "gold"}}, FREE_FORM)
    assert spell(difference.path) == 'labels."example.com/tier"'
