"""A workload that a tool stops by a timetable is excused only in its hours."""

from datetime import datetime

import pytest

from auditor.drift.compare import explain_field
from auditor.model.conditions import holds
from auditor.model.objects import Key
from auditor.model.settings import Settings
from auditor.session.session import Session
from tests.support.feed import MemoryFeed
from tests.support.objects import deployment
from tests.support.worlds import world_of

# 2025-03-07 is a Friday, and Rome is an hour ahead. A tool has five minutes to wake a workload.
HOURS = [
    ("2025-03-07T18:59", False),
    ("2025-03-07T19:00", True),
    ("2025-03-09T12:00", True),
    ("2025-03-10T07:03", True),
    ("2025-03-10T07:06", False),
    ("2025-07-01T18:00", True),
]
NIGHTS = {"downscaler/uptime": "Mon-Fri 08:00-20:00 Europe/Rome"}


def stopped_at(time, annotations, *others):
    declared = deployment() | {"metadata": {"name": "web", "namespace": "shop", "annotations": annotations}}
    note = {"f:annotations": {"f:downscaler/original-replicas": {}}}
    managers = [
        {"manager": "helm", "fieldsV1": {"f:spec": {"f:selector": {}}}},
        {"manager": "night-controller", "fieldsV1": {"f:spec": {"f:replicas": {}}, "f:metadata": note}},
    ]
    written = {"annotations": annotations | {"downscaler/original-replicas": "1"}, "managedFields": managers}
    stopped = declared | {"metadata": declared["metadata"] | written, "spec": declared["spec"] | {"replicas": 0}}
    return world_of([stopped, *others], [declared, *others], time=datetime.fromisoformat(f"{time}Z").timestamp())


def explanation(*given):
    world = stopped_at(*given)
    return explain_field(world.cluster.get(Key("apps", "Deployment", "shop", "web")), world, Settings())


@pytest.mark.parametrize(("time", "asleep"), HOURS)
def test_the_downscalers_hours(time, asleep):
    assert explanation(time, NIGHTS) == ("kube-downscaler/downtime" if asleep else None)


@pytest.mark.parametrize(("time", "asleep"), HOURS)
def test_a_downscale_period_holds_until_an_upscale_period(time, asleep):
    periods = {
        "downscaler/downscale-period": "Mon-Fri 20:00-20:30 Europe/Rome",
        "downscaler/upscale-period": "Mon-Fri 08:00-08:30 Europe/Rome",
    }
    assert explanation(time, periods) == ("kube-downscaler/downtime" if asleep else None)


@pytest.mark.parametrize(("time", "asleep"), HOURS)
def test_kube_greens_hours(time, asleep):
    head = {"apiVersion": "kube-green.com/v1", "kind": "SleepInfo", "metadata": {"name": "nights", "namespace": "shop"}}
    spec = {"weekdays": "1-5", "sleepAt": "20:00", "wakeUpAt": "08:00", "timeZone": "Europe/Rome"}
    assert explanation(time, {}, head | {"spec": spec}) == ("kube-green/sleep" if asleep else None)


def test_a_workload_that_is_not_woken_loses_its_excuse_without_an_event():
    feed = MemoryFeed(Settings(), stopped_at("2025-03-10T06:00", NIGHTS))
    with Session(feed, None) as session:
        before = session.report().objects[0].status
        feed.become(stopped_at("2025-03-10T07:06", NIGHTS))
        session.step()
        assert (before, session.report().objects[0].status != "in_sync") == ("in_sync", True)


@pytest.mark.parametrize(
    ("condition", "result"),
    [
        ("during(now, 'Sat-Mon 00:00-24:00 UTC')", True),
        ("during(now, 'Mon-Fri 00:00-24:00, never')", False),
        ("during(now, '2025-03-09T00:00:00+00:00-2025-03-10T00:00:00+00:00')", True),
        ("latest(now, '*', '*:10/25', 'UTC') == now - 1500.0", True),
        ("latest(now, 'sat,3', '12:00', 'UTC') == now - 86400.0", True),
        ("during(now, 'at night')", None),
        ("during(now, 'Mon-Fri 08:00-20:00 ../Nowhere')", None),
        ("latest(now, '9', '25:00', 'UTC') > 0.0", None),
    ],
)
def test_timetables_on_a_sunday_at_noon(condition, result):
    now = datetime.fromisoformat("2025-03-09T12:00Z").timestamp()
    assert holds(condition, now=now) is result
