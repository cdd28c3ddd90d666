"""A convention's `when`: an expression in CEL, the language of Kubernetes' own rules."""

import json
import re
from functools import cache, lru_cache
from typing import Any

from auditor.model.values import magnitude

_VARIABLES = ("git", "live", "path", "parent", "parents", "manager", "declared", "object", "metadata", "other", "now")


def holds(condition: str, **variables: Any) -> bool | None:
    """None if it cannot be evaluated, as when it reads a field that is not there."""
    try:
        value = compile_condition(condition).eval(data=dict.fromkeys(_VARIABLES) | variables).value()
    except RuntimeError:  # past CEL's budget of iterations, or text that is not Unicode
        return None
    return value if isinstance(value, bool) else None


@lru_cache(maxsize=1024)
def compile_condition(condition: str) -> Any:
    """Raises ValueError."""
    try:
        return _environment().compile(condition)
    except RuntimeError as error:
        raise ValueError(re.sub(r"^.*<input>:\d+:\d+: ", "", str(error).partition("\n")[0])) from None


@cache
def _environment() -> Any:
    from cel_expr_python import cel  # few audits reach a condition
    from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings

    from auditor.model.schedules import during, last_in, latest

    anything, number, text = cel.Type.DYN, cel.Type.DOUBLE, cel.Type.STRING
    functions = [
        cel.FunctionDecl(name, [cel.Overload(name, result, takes, impl=function)])
        for name, function, takes, result in (
            ("amount", _amount, [anything], number),
            ("json", json.loads, [text], anything),
            ("during", during, [number, text], cel.Type.BOOL),
            ("last_in", last_in, [number, text], number),
            ("latest", latest, [number, text, text, text], number),
        )
    ]
    standard = [ext_bindings.ExtBindings(), ext_optional.ExtOptional(), ext_strings.ExtStrings()]
    return cel.NewEnv(
        variables=dict.fromkeys(_VARIABLES, anything), extensions=[*standard, cel.CelExtension("auditor", functions)]
    )


def _amount(quantity: Any) -> float:
    if (number := magnitude(quantity)) is None:
        raise ValueError("not a quantity")
    return float(number)
