"""The files that Flux leaves out of a source: by `.sourceignore`, by the source's `ignore`, or by default."""

from collections.abc import Callable
from functools import lru_cache

from pathspec import PathSpec

from auditor.render.recipes import Context
from auditor.sources.footprint import unwatched
from auditor.sources.tree import MAX_FILES, SUBMODULE, Tree, Unreadable, name_of, parent_of, within

_FILE = ".sourceignore"
_ALWAYS = ".git/ .gitignore .gitmodules .gitattributes"
_UNLESS_ANY_RULE = """
    *.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip .goreleaser.yml .sops.yaml .flux.yaml
    .github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml
    codeship-services.yml codeship-steps.yml
"""
_MAX_RULES, _MAX_STARS = 2000, 8  # each star multiplies the time that a match can take


def without_ignored(tree: Tree, ignore: str | None, context: Context) -> Tree:
    whole = unwatched(tree, but_for=_FILE)
    paths = context.cached((_FILE, whole.id, ignore), lambda: _ignored(whole, ignore or "", context))
    return tree.edited(dict.fromkeys(paths)) if paths else tree


def _ignored(tree: Tree, ignore: str, context: Context) -> list[str]:
    files = [it for it in tree.walk() if it.mode != SUBMODULE]
    own = sorted((it for it in files if name_of(it.path) == _FILE), key=lambda it: it.path.count("/"))
    texts = [*((parent_of(it.path), tree.read(it).decode("utf-8-sig", "replace")) for it in own), ("", ignore)]
    rules = [(folder, tuple(lines)) for folder, text in texts if (lines := _rules(text))]
    if sum(len(lines) for _, lines in rules) > _MAX_RULES:
        raise Unreadable(f"the source has more than the limit of {_MAX_RULES:,} ignore rules")
    rules.insert(0, ("", tuple((_ALWAYS if rules else _ALWAYS + _UNLESS_ANY_RULE).split())))
    is_ignored = context.cached((_FILE, *rules), lambda: _matcher(rules))
    return [it.path for it in files if is_ignored(it.path)]


def _matcher(rules: list[tuple[str, tuple[str, ...]]]) -> Callable[[str], bool]:
    specs = [(folder, PathSpec.from_lines("gitignore", lines, backend="simple")) for folder, lines in reversed(rules)]

    @lru_cache(MAX_FILES)  # the next commit has nearly the same paths
    def is_ignored(path: str) -> bool:
        """The last rule that matches decides, even below a folder that an earlier one left out."""
        verdicts = (it.check_file(path[len(at) :].lstrip("/")).include for at, it in specs if within(path, at))
        return next((verdict for verdict in verdicts if verdict is not None), False)

    return is_ignored


def _rules(text: str) -> list[str]:
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    if any(line.replace("**", "*").count("*") > _MAX_STARS for line in lines):
        raise Unreadable(f"an ignore rule of the source has more than the limit of {_MAX_STARS} wildcards")
    # To Flux, a rule that matches a folder matches all that is in it.
    return [form for line in lines for form in ([line, f"{line}/**"] if line.endswith("/*") else [line])]
