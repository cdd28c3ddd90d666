"""JSONPath in jsonpath-ng's extended dialect, taken apart into its steps."""

import re
import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from jsonpath_ng import jsonpath as ast
from jsonpath_ng.exceptions import JSONPathError
from jsonpath_ng.ext.filter import Expression, Filter
from jsonpath_ng.ext.parser import parse

Match = ast.DatumInContext
_MAX_LENGTH = 2000


class JsonPath:
    def __init__(self, expression: ast.JSONPath) -> None:
        self.expression = expression
        self.steps = tuple(_steps(expression))
        ranging = [at for at, step in enumerate(self.steps, 1) if isinstance(step, ast.Wildcard | ast.Slice | Filter)]
        self.elements_end = (
            ranging[-1] if ranging else 0
        )  # the steps before it select what `across_matches` ranges over
        # A field's name, or None for any other step.
        self.names = tuple(
            it.fields[0] if isinstance(it, ast.Fields) and len(it.fields) == 1 else None for it in self.steps
        )

    def find(self, root: Any, start: int = 0, end: int | None = None) -> list[Match]:
        """Follows those steps from a value, or from an earlier match."""
        matches = [Match.wrap(root)]
        for step in self.steps[start:end]:
            matches = [found for match in matches for found in step.find(match)]
        return matches

    def reads_values(self, start: int = 0) -> bool:
        """Whether what the path selects from that step on can depend on more than keys."""
        return not all(isinstance(it, ast.Fields | ast.Index | ast.Wildcard | ast.Slice) for it in self.steps[start:])

    def steps_into_items(self, at: int) -> bool:
        return isinstance(self.steps[at], ast.Index | ast.Wildcard | ast.Slice | Filter)

    def remove_from(self, root: Any) -> None:
        self.expression.filter(lambda _: True, root)


@cache
def compile_path(text: str) -> JsonPath:
    """Raises ValueError."""
    if len(text) > _MAX_LENGTH:
        raise ValueError(f"a path is longer than the limit of {_MAX_LENGTH} characters")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # real specs use `&` and `=`
            path = JsonPath(parse(text))
        for pattern in _patterns(path.steps):
            re.compile(pattern)
    except JSONPathError as error:
        raise ValueError(f"not a valid JSONPath: {error}") from None
    except Exception as error:  # the library's extensions raise whatever their arguments cause
        raise ValueError(f"not a valid JSONPath: {type(error).__name__}: {error}") from None
    return path


def _steps(node: ast.JSONPath) -> Iterator[ast.JSONPath]:
    if isinstance(node, ast.Child):
        yield from _steps(node.left)
        yield from _steps(node.right)
    elif isinstance(node, ast.Descendants):
        first, *rest = [*_steps(node.right)] or [ast.This()]
        yield from (*_steps(node.left), ast.Descendants(ast.This(), first), *rest)
    elif not isinstance(node, ast.Root | ast.This):
        yield node


def _patterns(nodes: Iterable[Any]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, Expression) and node.op == "=~":
            yield node.value
        yield from _patterns(getattr(node, "expressions", None) or getattr(node, "operands", ()))
