"""One source of an Application, fetched, with the overrides and variables that every tool gets."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from auditor.apps.argo import SOURCE_FIELDS
from auditor.model.objects import Object, Unread, dig
from auditor.render.charts import read_values
from auditor.render.live import Capabilities
from auditor.render.marks import Unknown, has_marks, plain, secret
from auditor.render.recipes import Context, Recipe
from auditor.sources.tree import FOLDER, Tree, Unreadable, join

_VARIABLE = re.compile(r"\$(?:\{([^}]*)\}|([-*#$@!?\d]|[A-Za-z_]\w*))", re.ASCII)  # as Go's os.Expand reads them


class Source(NamedTuple):
    recipe: Recipe
    context: Context
    options: Object  # the source as written, whose leaves may be marked
    instance: str
    tree: Tree
    revision: str
    is_audited: bool = False  # the tree is the audited commit
    folder: str = ""
    references: Mapping[str, "Source"] = {}  # the Application's sources, by `$` and their `ref`

    @property
    def is_rendered(self) -> bool:
        """Otherwise it only lends its files to another source."""
        return not self.options.get("ref") or bool(self.options.get("path") or self.options.get("chart"))

    @property
    def namespace(self) -> str:
        return as_text(plain(dig(self.recipe.body, "spec", "destination", "namespace")))

    @property
    def recipe_file(self) -> str | None:
        return self.recipe.manifest.file if self.recipe.manifest else None

    def located(self) -> "Source":
        """With its folder found, and the `.argocd-source` files there applied. Raises Unreadable."""
        path = "" if self.options.get("chart") else as_text(plain(self.options.get("path")))
        entry = self.tree.find(path)
        if entry is None or entry.mode != FOLDER:
            raise self.recipe.fault(f"its path {path} is no folder at {self.revision[:12]}")
        options = self.options
        for name in (".argocd-source.yaml", f".argocd-source-{self.instance}.yaml"):
            if (file := self.tree.find(join(entry.path, name))) and file.mode != FOLDER:
                overrides = read_values(self.tree, file.path)
                options = merge_patch(
                    options, {key: value for key, value in overrides.items() if key not in SOURCE_FIELDS}
                )
        return self._replace(folder=entry.path, options=options)

    def expand(self, value: Any) -> Any:
        """Fills in `$ARGOCD_APP_NAME` and its kin. Any other variable is empty, and `$$` is a dollar."""
        text = "" if isinstance(plain(value), Unknown) else as_text(plain(value))
        if "$" not in text:
            return value if has_marks(value) else text
        variables = {
            "$": "$",
            "ARGOCD_APP_NAME": self.instance,
            "ARGOCD_APP_NAMESPACE": self.namespace,
            "ARGOCD_APP_PROJECT_NAME": dig(self.recipe.body, "spec", "project") or "default",
            "ARGOCD_APP_REVISION": self.revision,
            "ARGOCD_APP_REVISION_SHORT": self.revision[:7],
            "ARGOCD_APP_REVISION_SHORT_8": self.revision[:8],
            "ARGOCD_APP_SOURCE_REPO_URL": self.options.get("repoURL"),
            "ARGOCD_APP_SOURCE_PATH": self.options.get("path"),
            "ARGOCD_APP_SOURCE_TARGET_REVISION": self.options.get("targetRevision"),
        }
        used = [variables.get(braced or bare) for braced, bare in _VARIABLE.findall(text)]
        if "ARGOCD_APP_REVISION" in text:
            self.context.pin(self.revision)
        values = iter(used)
        return derived(_VARIABLE.sub(lambda _: as_text(plain(next(values))), text), value, used)

    def capabilities(self, options: Object) -> Capabilities | Unread:
        """The cluster's, unless a tool's options say otherwise."""
        cluster = self.context.capabilities()
        if isinstance(cluster, Unread):
            return cluster
        version, apis = plain(options.get("kubeVersion")), plain(options.get("apiVersions"))
        return cluster._replace(version=str(version or cluster.version), apis=tuple(apis or cluster.apis))


def fetch(recipe: Recipe, context: Context, options: Object, instance: str, reported: str) -> Source:
    """`reported` is the revision that the live app is at. Raises Unreadable."""
    url, chart = options.get("repoURL"), plain(options.get("chart"))
    revision = as_text(plain(options.get("targetRevision")))
    if not url:
        raise recipe.fault("a source has no repoURL")
    if has_marks(url) or not (chart or url.startswith("oci://")):
        commit = context.commit(url, revision or "HEAD", reported=reported)
        return Source(recipe, context, options, instance, commit.tree, commit.id, is_audited=not commit.url)
    if chart and not (url.startswith("oci://") and url.endswith(f"/{chart}")):
        found = context.remotes.chart(url if "://" in url else f"oci://{url}", chart, revision or "*", prefer=reported)
        return Source(recipe, context, options, instance, found.tree, found.revision)
    if revision.startswith("sha256:"):
        found = context.remotes.artifact(url, digest=revision)
    elif re.fullmatch(r"\w[-+.\w]*", revision) and not re.search(r"\.[xX]\b", revision):
        found = context.remotes.artifact(url, tag=revision)
    else:
        found = context.remotes.artifact(url, semver=revision or "*")
    return Source(recipe, context, options, instance, found.tree, found.digest)


def merge_patch(base: Any, patch: Any) -> Any:
    """RFC 7386: mappings are merged, null removes, and anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    base = base if isinstance(base, dict) else {}
    merged = base | {key: merge_patch(base.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if patch.get(key, True) is not None}


def derived(value: Any, *inputs: Any) -> Any:
    """What is worked out from a secret is secret."""
    return secret(value) if has_marks(list(inputs)) else value


def as_text(value: Any) -> str:
    """A scalar as Go prints it."""
    if isinstance(value, Unknown):
        raise Unreadable("it needs a value that cannot be had", "")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
