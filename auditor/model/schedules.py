"""Reads the timetables by which tools stop workloads. Moments are in seconds since the epoch."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_MOMENT = 0.001  # a weekly period stops short of its end
_WEEKLY = re.compile(r"(\w{3}-\w{3}) (\d\d:\d\d)-(\d\d:\d\d)(?: (\S+))?")
_ONCE = re.compile(r"(.{25})-(.{25})")


def during(now: float, periods: str) -> bool:
    """`always`, `never`, or a list of `Mon-Fri 08:00-20:00 Europe/Berlin` and of `START-END` in ISO 8601."""
    return last_in(now, periods) == now


def last_in(now: float, periods: str) -> float:
    """The last moment up to now that is in one of the periods, or 0."""
    spans = (span for period in periods.split(",") for span in _spans(now, period.strip()))
    return max((min(now, last) for first, last in spans if first <= min(now, last)), default=0.0)


def latest(now: float, weekdays: str, time: str, zone: str) -> float:
    """The last moment up to now at this `HOUR:MINUTE` on one of these days. Each is a field of cron's."""
    hour, minute = time.split(":")
    days, hours, minutes = _weekdays(weekdays), _field(hour, 23), _field(minute, 59)
    today = datetime.fromtimestamp(now, ZoneInfo(zone))
    dates = (date for back in range(8) if (date := today - timedelta(back)).isoweekday() % 7 in days)
    moments = (date.replace(hour=h, minute=m, second=0).timestamp() for date in dates for h in hours for m in minutes)
    return max(it for it in moments if it <= now)


def _spans(now: float, period: str) -> list[tuple[float, float]]:
    """The first and last moment of each time that it has come round in the past week."""
    if weekly := _WEEKLY.fullmatch(period):
        days, start, end, zone = weekly.groups("UTC")
        midnight = datetime.fromtimestamp(now, ZoneInfo(zone)).replace(hour=0, minute=0, second=0, microsecond=0)
        dates = (date for back in range(8) if (date := midnight - timedelta(back)).isoweekday() % 7 in _weekdays(days))
        begins, ends = (timedelta(hours=int(it[:2]), minutes=int(it[3:])) for it in (start, end))
        return [((date + begins).timestamp(), (date + ends).timestamp() - _MOMENT) for date in dates]
    if once := _ONCE.fullmatch(period):
        first, last = (datetime.fromisoformat(it).timestamp() for it in once.groups())
        return [(first, last)]
    if period.lower() not in ("always", "never"):
        raise ValueError("not a period")
    return [(0, now)] if period.lower() == "always" else []


def _weekdays(text: str) -> set[int]:
    return {it % 7 for it in _field(re.sub("[a-z]{3}", lambda day: str(_DAYS.index(day[0])), text.lower()), 7)}


def _field(text: str, highest: int) -> set[int]:
    """A range may wrap round, as `Sat-Mon` does."""
    every, chosen = list(range(highest + 1)), set()
    for item in text.split(","):
        span, _, step = item.partition("/")
        start, _, end = span.replace("*", f"0-{highest}").partition("-")
        first, last = int(start), int(end or (highest if step else start))
        values = every[first : last + 1] if first <= last else every[first:] + every[: last + 1]
        chosen.update(values[:: int(step or 1)])
    return chosen
