"""A chart's `.helmignore`. It is applied before Helm runs, which would also apply it to unpacked dependencies."""

from fnmatch import fnmatchcase

from auditor.model.settings import any_glob
from auditor.sources.tree import Unreadable

_MAX_RULES = 1000


class HelmIgnore:
    """`prefix` is what the paths that it is asked about have before the chart's folder."""

    def __init__(self, text: bytes, prefix: str) -> None:
        lines = (line.strip() for line in text.decode("utf-8-sig", "replace").splitlines())
        rules = [line.replace("[^", "[!") for line in lines if line and not line.startswith("#")]
        if len(rules) > _MAX_RULES:
            raise Unreadable(f"a .helmignore has more than the limit of {_MAX_RULES:,} rules")
        self._prefix = prefix
        self._rules = [it for it in rules if it.startswith("!") or "/" in it.removesuffix("/")]
        names = sorted({*rules} - {*self._rules})  # most rules; one pattern for all is many times as fast
        self._folders = any_glob(tuple(it.removesuffix("/") for it in names))
        self._files = any_glob(tuple(it for it in names if not it.endswith("/")))

    def covers(self, path: str, *, is_folder: bool) -> bool:
        """Unlike git's, a rule with `!` leaves out all that it does not match."""
        steps = path.removeprefix(self._prefix).split("/")
        if steps == [".helmignore"] or (self._folders if is_folder else self._files).match(steps[-1]):
            return True
        return any(_matches(it.removeprefix("!"), steps, is_folder) != it.startswith("!") for it in self._rules)


def _matches(rule: str, steps: list[str], is_folder: bool) -> bool:
    if rule.endswith("/") and not is_folder:
        return False
    if "/" not in (rule := rule.removesuffix("/")):
        return fnmatchcase(steps[-1], rule)
    patterns = rule.removeprefix("/").split("/")
    return len(patterns) == len(steps) and all(map(fnmatchcase, steps, patterns))
