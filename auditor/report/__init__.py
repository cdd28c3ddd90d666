"""A report to text, one format a file."""

from importlib import import_module

import msgspec

from auditor.model.report import Report

FORMATS = ("text", "json", "junit", "markdown", "html")


def render(report: Report, format: str, *, colour: bool = False) -> str:
    if format == "json":
        return msgspec.json.format(msgspec.json.encode(report)).decode() + "\n"
    renderer = import_module(f"{__name__}.{format}").render  # each has imports that the others need not pay for
    return str(renderer(report, colour=colour) if format == "text" else renderer(report))
