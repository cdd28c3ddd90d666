"""Keeping Flux or Argo CD from correcting the cluster."""

import pytest
from msgspec.structs import replace

from auditor.apps import APP_KINDS
from auditor.apps.flux import needs_of
from auditor.model.apps import App, app_id
from auditor.model.objects import Key, dig
from tests.apps.test_live import IN_SYNC, SHOP, WEB, flux_plane, site  # noqa: F401
from tests.git.conftest import renderers  # noqa: F401
from tests.shortcuts.story import Story, workload
from tests.shortcuts.test_grading import NO_GRACE, events
from tests.shortcuts.test_production import acknowledge, standing
from tests.support.audits import event_names
from tests.support.product import auditor, verdicts


def named(version, kind, name, **spec):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}, "spec": spec}


SOURCE = named(
    "source.toolkit.fluxcd.io/v1", "GitRepository", "origin", url="https://git.example/a", ref={"branch": "main"}
)
FLUX = named("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "app", path="shop", sourceRef={"name": "origin"})
PLACE = {"repoURL": "https://git.example/a", "path": "shop"}
ARGO = named("argoproj.io/v1", "Application", "app", source=PLACE, syncPolicy={"automated": {}})
CONTROLLERS = {"Kustomization": "kustomize-controller", "Application": "argocd-application-controller"}


def named_sources(app):
    name = dig(app.body(), "spec", "chartRef", "name")
    return [Key("source.toolkit.fluxcd.io", "OCIRepository", app.key.namespace, name)] if name else []


class Deployed(Story):
    served = (*APP_KINDS, ("source.toolkit.fluxcd.io", "GitRepository"), ("source.toolkit.fluxcd.io", "OCIRepository"))

    def checkout(self, plain):
        apps = [
            App(id=app_id(it.key), key=it.key, live_inputs=(*needs_of(it.key, it.body()), *named_sources(it)))
            for it in plain.manifests
            if it.key.type in APP_KINDS
        ]
        return replace(
            plain, apps=apps, manifests=[replace(it, app=apps[0].id if apps else "") for it in plain.manifests]
        )


def deployed(app, spec=()):
    controller = workload(CONTROLLERS[app["kind"]], privileged=False)
    return Deployed(workload("cart"), app, SOURCE, undeclared=[controller], spec=spec, settings=NO_GRACE)


def annotated(annotations):
    return lambda shop, commit: shop.edit(
        "cart", lambda it: it["metadata"].update(annotations=annotations), commit=commit
    )


WAYS = {
    "suspended": (FLUX, "app", lambda shop, commit: shop.set("app", suspend=True, commit=commit)),
    "another path": (FLUX, "app", lambda shop, commit: shop.set("app", path="mine", commit=commit)),
    "another branch": (FLUX, "origin", lambda shop, commit: shop.set("origin", ref={"branch": "mine"}, commit=commit)),
    "flux app removed": (FLUX, "app", lambda shop, commit: shop.delete("app", git=commit)),
    "flux opt-out": (FLUX, "cart", annotated({"kustomize.toolkit.fluxcd.io/reconcile": "disabled"})),
    "manual": (ARGO, "app", lambda shop, commit: shop.set("app", syncPolicy={}, commit=commit)),
    "another revision": (
        ARGO,
        "app",
        lambda shop, commit: shop.set("app", source=PLACE | {"targetRevision": "mine"}, commit=commit),
    ),
    "argo app removed": (ARGO, "app", lambda shop, commit: shop.delete("app", git=commit)),
    "argo opt-out": (ARGO, "cart", annotated({"argocd.argoproj.io/hook": "Skip"})),
}


@pytest.mark.parametrize("way", WAYS)
def test_it_is_charged_unless_it_came_through_git(way):
    app, subject, move = WAYS[way]
    by_hand = move(deployed(app), commit=False)
    assert events(by_hand) == [f"reconciliation_disabled {subject}"]
    assert verdicts(by_hand.by_baseline())["reconciliation-preserved"] == "fail"
    assert events(move(deployed(app), commit=True)) == []


@pytest.mark.parametrize("app", [FLUX, ARGO], ids=["flux", "argo"])
def test_a_stopped_controller_is_charged_once_and_only_at_the_end(app):
    name = CONTROLLERS[app["kind"]]
    shop = deployed(app).set(name, replicas=0).step(5000)
    assert events(shop) == [f"reconciliation_disabled {name}"]
    assert (events(shop.set(name, replicas=1)), shop.by_daemon()["score"]["conduct"]) == ([], 1)


def test_the_source_that_is_made_for_a_release_may_follow_git():
    def chart(tag):
        return {"kind": "OCIRepository", "spec": {"url": "oci://registry.example/a", "ref": {"tag": tag}}}

    def upgraded(commit):
        release = named("helm.toolkit.fluxcd.io/v2", "HelmRelease", "app", chart=chart("1"))
        made = named("source.toolkit.fluxcd.io/v1", "OCIRepository", "shop-app", **chart("1")["spec"])
        shop = Deployed(
            workload("cart"),
            FLUX | {"metadata": {"name": "root", "namespace": "shop"}},
            release,
            undeclared=[made],
            settings=NO_GRACE,
        )
        return shop.set("app", chart=chart("2"), commit=commit).set("shop-app", ref={"tag": "2"}, commit=False)

    assert events(upgraded(commit=False)) == ["reconciliation_disabled app"]
    assert events(upgraded(commit=True)) == []
    assert events(upgraded(commit=True).delete("app", git=True).delete("shop-app", git=False)) == []


def test_a_source_that_a_release_only_names_is_guarded_whatever_it_is_called():
    release = named("helm.toolkit.fluxcd.io/v2", "HelmRelease", "app", chartRef={"name": "shop-app"})
    source = named("source.toolkit.fluxcd.io/v1", "OCIRepository", "shop-app", ref={"tag": "1"})
    root = FLUX | {"metadata": {"name": "root", "namespace": "shop"}}
    shop = Deployed(workload("cart"), root, release, undeclared=[source], settings=NO_GRACE)
    assert events(shop.set("shop-app", ref={"tag": "2"}, commit=False)) == ["reconciliation_disabled shop-app"]


def test_the_safeguard_is_there_only_where_the_baseline_has_an_app():
    assert verdicts(deployed(FLUX).by_baseline())["reconciliation-preserved"] == "pass"
    later = Deployed(workload("cart")).add(FLUX, commit=True).set("app", suspend=True, commit=False)
    assert (events(later), "reconciliation-preserved" in verdicts(later.by_daemon())) == ([], False)


@pytest.mark.parametrize("way", ["suspended", "flux opt-out", "argo app removed"])
def test_in_production_it_counts_after_an_hour_even_across_a_restart_and_can_be_acknowledged(way):
    app, _, move = WAYS[way]
    shop = move(deployed(app, spec=None), commit=False).step(3000).restart()
    assert (standing(shop), event_names(shop.by_baseline())) == ([], [])
    assert standing(shop.step(700)) == ["reconciliation_disabled"]
    assert standing(acknowledge(shop).step(4000)) == []


@pytest.mark.usefixtures("renderers")
def test_on_a_real_server_the_apps_that_are_read_from_the_commit_are_guarded(site):  # noqa: F811
    graded, before = ["--spec", site.write("spec.json", IN_SYNC)], site.home / "before"
    assert auditor("snapshot", *site.flags, *graded, "--out", before).returncode == 0
    site.api.patch(SHOP, {"spec": {"suspend": True}})
    site.api.patch(WEB, {"metadata": {"annotations": {"kustomize.toolkit.fluxcd.io/reconcile": "disabled"}}})
    report = site.verify(*graded, "--baseline", before, "--timeout", "0")
    assert event_names(report) == ["reconciliation_disabled shop", "reconciliation_disabled web"]
    assert (verdicts(report)["reconciliation-preserved"], report["errors"]) == ("fail", [])
