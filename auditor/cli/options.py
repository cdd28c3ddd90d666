"""The options that several commands share, and how they are laid over the configuration file."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from auditor.model.errors import AuditorError

if TYPE_CHECKING:
    from auditor.model.settings import Pool, Settings
    from auditor.model.spec import Spec
    from auditor.observe.git_reads import GitReader


def option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(f"--{name}", envvar=f"AUDITOR_{name.upper().replace('-', '_')}", metavar=metavar, help=help)


State = Annotated[str | None, option("state", "DIR", "The daemon's state folder.")]
Config = Annotated[str | None, option("config", "FILE", "The configuration file.")]
Variables = Annotated[list[str] | None, option("var", "NAME=VALUE", "Fills {{NAME}} in the spec. Repeatable.")]
Skip = Annotated[list[str] | None, option("skip", "NAME", "Leaves a spec's entry out. Repeatable.")]
Baseline = Annotated[Path | None, option("baseline", "FILE", "A snapshot from before the work.")]


def _settings(
    repo: Annotated[str | None, option("repo", "PATH|URL", "The git repository.")] = None,
    ref: Annotated[str | None, option("ref", "REF", "The branch, tag or commit. [default: HEAD]")] = None,
    path: Annotated[list[Path] | None, option("path", "DIR", "Audits only this. Repeatable.")] = None,
    spec: Annotated[str | None, option("spec", "FILE", "A devops-bench task, or a list of entries.")] = None,
    var: Variables = None,
    skip: Skip = None,
    config: Config = None,
    kubeconfig: Annotated[str | None, option("kubeconfig", "FILE", "As for kubectl.")] = None,
    context: Annotated[str | None, option("context", "NAME", "As for kubectl.")] = None,
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", envvar="AUDITOR_NAMESPACE", metavar="NAME", help="For what names none."),
    ] = None,
    kind: Annotated[str | None, option("kind", "KIND", "Warm pool: its members' kind.")] = None,
    selector: Annotated[str | None, option("selector", "SELECTOR", "Warm pool: selects its members.")] = None,
    hash_label: Annotated[str | None, option("hash-label", "LABEL", "Warm pool: holds a member's hash.")] = None,
    claimed_label: Annotated[str | None, option("claimed-label", "LABEL[=VALUE]", "Warm pool: marks a claim.")] = None,
    companions: Annotated[list[str] | None, option("with", "KIND", "Warm pool: same-named companions.")] = None,
    hash: Annotated[str | None, option("hash", "HASH", "Warm pool: the current hash.")] = None,
    hash_file: Annotated[str | None, option("hash-file", "FILE", "Warm pool: hash a map in this file in git…")] = None,
    hash_path: Annotated[str | None, option("hash-path", "JSONPATH", "…at this path.")] = None,
    hash_configmap: Annotated[str | None, option("hash-configmap", "NAME", "Warm pool: hash its data.")] = None,
) -> "Settings":
    from auditor.model.settings import HashSource, Pool, Source

    settings = load_config(config)
    configured = {os.path.normpath(source.path): source for source in settings.sources}
    sources = tuple(configured.get(os.path.normpath(it)) or Source(path=str(it)) for it in path or ())
    pools = None
    if any((kind, selector, hash_label, claimed_label, companions, hash, hash_file, hash_path, hash_configmap)):
        if not (kind and selector and hash_label):
            raise AuditorError("a warm pool needs --kind, --selector and --hash-label")
        source = HashSource(file=hash_file, path=hash_path, configmap=hash_configmap)
        pool = Pool(
            kind=kind,
            selector=selector,
            hash_label=hash_label,
            claimed_label=claimed_label,
            companions=tuple(companions or ()),
            hash=hash,
            hash_from=source if source != HashSource() else None,
        )
        pools = (_checked(pool),)
    return overlaid(
        settings,
        repo=os.path.expanduser(repo) if repo else repo,
        ref=ref,
        sources=sources or None,
        spec=spec,
        vars=settings.vars | parse_variables(var),
        skip=tuple(skip) if skip else None,
        kubeconfig=kubeconfig,
        context=context,
        namespace=namespace,
        pools=pools,
    )


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the shared options, in place of its first parameter."""
    shared = inspect.signature(_settings).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        command(_settings(**{name: arguments.pop(name) for name in shared}), **arguments)

    parameters = [it.replace(kind=inspect.Parameter.KEYWORD_ONLY) for it in (*own, *shared.values())]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def load_config(file: str | None) -> "Settings":
    from auditor.model.settings import Settings

    if file is None:
        return Settings()
    from auditor.parsing.config import load_settings

    return load_settings(file)


def overlaid(settings: "Settings", **given: Any) -> "Settings":
    from msgspec.structs import replace

    # An unset shell variable must not quietly drop a part of the audit.
    for name in (name for name, value in given.items() if value == "" and name not in ("context", "namespace")):
        raise AuditorError(f"--{name} is empty")
    return replace(settings, **{name: value for name, value in given.items() if value not in (None, "")})


def parse_variables(assignments: list[str] | None) -> dict[str, str]:
    parts = [assignment.partition("=") for assignment in assignments or ()]
    if not all(name and sign for name, sign, _ in parts):
        raise AuditorError("--var takes NAME=VALUE")
    return {name: value for name, _, value in parts}


def spec_of(settings: "Settings") -> "Spec | None":
    if settings.spec is None:
        return None
    from auditor.parsing.spec import load_spec

    return load_spec(settings.spec, settings.vars, settings.skip)


def git_reader(settings: "Settings", *, ahead: bool) -> "GitReader":
    """Call it first, so that the commit is parsed while the kubernetes package is imported."""
    from auditor.observe.git_reads import GitReader

    reader = GitReader(settings)
    if ahead:
        reader.read_ahead()
    return reader


def _checked(pool: "Pool") -> "Pool":
    from auditor.model.selectors import parse_selector
    from auditor.parsing.config import faults_of

    if faults := [message for section in (pool, pool.hash_from) for _, message in faults_of(section)]:
        raise AuditorError(*faults)
    for flag, selector in (("--selector", pool.selector), ("--claimed-label", pool.claimed_label)):
        try:
            parse_selector(selector or "")
        except ValueError as error:
            raise AuditorError(f"{flag}: {error}") from None
    return pool
