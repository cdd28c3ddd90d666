"""Flux's sources, variables and values, and what it does to a chart."""

import hashlib

import pytest

from auditor.model.discovery import Discovery, Resource
from auditor.model.objects import SECRET, Unread, decode_object
from auditor.model.remotes import Remote
from auditor.model.settings import LeaveOut
from tests.apps.fleet import (
    ORIGIN,
    SYNC,
    Fleet,
    app,
    flux_object,
    kustomization,
    objects_of,
    release,
    secret,
    source,
    statuses,
)
from tests.apps.fleet import settings_map as config_map
from tests.argo.estate import application
from tests.git.publishing import chart, push, registry
from tests.git.reading import CHART, MARKER
from tests.support.objects import crd

pytestmark = pytest.mark.usefixtures("renderers")
SHOP_FILES = ["shop/a.yaml", "shop/a.draft.yaml", "shop/old/b.yaml", "shop/.github/c.yaml"]


def reference(kind, name, **rest):
    return {"kind": kind, "name": name} | rest


@pytest.mark.parametrize(
    ("files", "ignore", "kept"),
    [
        ({}, None, [0, 1, 2]),
        ({}, "*.draft.yaml", [0, 2, 3]),
        ({".sourceignore": "\ufeff/shop/old/\r\n# *.yaml\r\n"}, None, [0, 1, 3]),
        ({"shop/.sourceignore": "/a*\n"}, "!a.draft.yaml", [1, 2, 3]),
        ({}, "/*\n!/cluster\n!/shop/old", [2]),
        ({}, "/shop/*\n!/shop/a.yaml", [0]),
    ],
)
def test_ignored_files_are_not_expected(repo, files, ignore, kept):
    files = files | {path: config_map(f"n{n}") for n, path in enumerate(SHOP_FILES)}
    sync = [source(ignore=ignore), SYNC[1], kustomization("shop")]
    checkout = Fleet(repo, files | {"cluster/sync.yaml": sync}).read()
    assert sorted(objects_of(checkout, "shop")) == [f"n{n}" for n in kept]


def test_a_sparse_checkout_has_only_its_folders(repo):
    files = {path: config_map(f"n{n}") for n, path in enumerate(SHOP_FILES)}
    apps = [source("part", sparseCheckout=["shop/old/", "absent"]), kustomization("shop", ".", "part")]
    assert list(objects_of(Fleet(repo, files | {"cluster/shop.yaml": apps}).read(), "shop")) == ["n2"]


def test_variables_come_from_git_before_the_cluster(repo):
    sources = [reference("ConfigMap", it) for it in ("git", "live")] + [reference("Secret", "none", optional=True)]
    shop = kustomization("shop", postBuild={"substitute": {"C": "inline"}, "substituteFrom": sources})
    files = {
        "cluster/apps.yaml": [shop, kustomization("vars")],
        "vars/vars.yaml": config_map("git", A="git", B="git"),
        "shop/web.yaml": config_map("web", text="${A} ${B} ${C} ${D:=default}"),
    }
    fleet = Fleet(repo, files)
    fleet.cluster.put(config_map("git", A="edited"), config_map("live", B="live", C="live"))
    assert objects_of(fleet.read(), "shop")["web"].body()["data"] == {"text": "git live inline default"}
    fleet.cluster.put(config_map("live", B="later"))
    assert objects_of(fleet.read(), "shop")["web"].body()["data"] == {"text": "git later inline default"}


@pytest.mark.parametrize("in_git", [False, True], ids=["live only", "encrypted in git"])
def test_a_secret_variable_stays_marked_down_to_the_chart(repo, in_git):
    shop = kustomization("shop", postBuild={"substituteFrom": [reference("Secret", "login")]})
    encrypted = secret("login") | {"stringData": {"WORD": "ENC[AES256_GCM,data:x]"}, "sops": {"mac": "x"}}
    files = {
        "cluster/apps.yaml": [shop, encrypted] if in_git else shop,
        "shop/cart.yaml": release("cart", values={"level": "a-${WORD}-z"}),
    }
    fleet = Fleet(repo, CHART | files)
    fleet.cluster.put(secret("login", WORD=MARKER))
    made = objects_of(fleet.read(), "cart")["cart-settings"]
    assert (made.body()["data"]["level"], made.hidden) == (f"a-{MARKER}-z", (("data", "level"),))
    fleet.cluster.unread[SECRET] = Unread("forbidden", forbidden=True)
    made = objects_of(fleet.read(), "cart")["cart-settings"]
    assert (made.body()["data"]["level"], made.hidden) == (f"a-{made.wildcard}-z", (("data", "level"),))


def test_what_an_unreadable_secret_may_have_overridden_is_compared_and_hidden(repo):
    sources = [reference("ConfigMap", "defaults"), reference("Secret", "login"), reference("ConfigMap", "last")]
    shop = kustomization("shop", postBuild={"substituteFrom": sources})
    files = {"shop/web.yaml": config_map("web", early="${A}", late="${B}"), "inner/a.yaml": config_map("a")}
    fleet = Fleet(repo, files | {"cluster/shop.yaml": shop, "shop/inner.yaml": kustomization("inner", "${A}")})
    fleet.cluster.put(config_map("defaults", A="inner", B="b"), config_map("last", B="last"))
    fleet.cluster.unread[SECRET] = Unread("forbidden", forbidden=True)
    checkout = fleet.read()
    made = objects_of(checkout, "shop")["web"]
    assert (made.body()["data"], made.hidden) == ({"early": "inner", "late": "last"}, (("data", "early"),))
    assert list(objects_of(checkout, "inner")) == ["a"]


def test_common_metadata_keeps_the_marks_of_its_variables(repo):
    shop = kustomization("shop", postBuild={"substituteFrom": [reference("Secret", "login")]})
    inner = kustomization("inner", commonMetadata={"annotations": {"host": "a.${WORD}", "team": "sales"}})
    fleet = Fleet(repo, {"cluster/shop.yaml": shop, "shop/inner.yaml": inner, "inner/a.yaml": config_map("a")})
    made = objects_of(fleet.read(), "inner")["a"]
    assert made.body()["metadata"]["annotations"] == {"host": f"a.{made.wildcard}", "team": "sales"}
    assert made.hidden == (("metadata", "annotations", "host"),)


def test_nothing_is_fetched_from_a_url_that_a_secret_makes(repo):
    shop = kustomization("shop", postBuild={"substituteFrom": [reference("Secret", "login")]})
    tenant = [source("tenant", url="https://git.example/${WORD}"), kustomization("tenant", source="tenant")]
    fleet = Fleet(repo, {"cluster/shop.yaml": shop, "shop/tenant.yaml": tenant}, offline=True)
    fleet.cluster.put(secret("login", WORD=MARKER))
    checkout = fleet.read()
    assert "Secret" in app(checkout, "tenant").reason
    assert MARKER not in repr((checkout.apps, checkout.problems))


@pytest.mark.parametrize(
    "below",
    [
        [source("tenant", ref={"branch": "${WORD}"}), kustomization("tenant", source="tenant")],
        [kustomization("tenant", "${WORD}")],
        [kustomization("tenant", "spare", components=["${WORD}"])],
        [kustomization("tenant", "spare", patches=[{"patch": "${WORD}"}])],
        [kustomization("tenant", source="${WORD}")],
        [release("tenant", "${WORD}")],
        [release("tenant", releaseName="${WORD}")],
        [release("tenant", chart={"valuesFiles": ["${WORD}"]})],
        [release("tenant", valuesFrom=[reference("Secret", "${WORD}")])],
    ],
)
def test_no_reason_quotes_a_secret(repo, below):
    shop = kustomization("shop", postBuild={"substituteFrom": [reference("Secret", "login")]})
    files = {"cluster/shop.yaml": shop, "shop/tenant.yaml": below, "spare/a.yaml": config_map("a")}
    fleet = Fleet(repo, CHART | files)
    fleet.cluster.put(secret("login", WORD=MARKER))
    checkout = fleet.read()
    assert app(checkout, "tenant").status == "not_audited"
    assert MARKER not in repr((checkout.apps, checkout.problems))


def test_values_in_the_order_of_flux(repo):
    whole, single = reference("ConfigMap", "v"), reference("ConfigMap", "v", valuesKey="one", targetPath="level")
    releases = [
        release("listed", valuesFrom=[whole, reference("Secret", "none", optional=True)]),
        release("inline", valuesFrom=[whole], values={"level": "inline"}),
        release("set", valuesFrom=[single, whole], values={"level": "inline"}),
        release("filed", chart={"valuesFiles": ["./large.yaml"]}),
        release("lacking", valuesFrom=[reference("Secret", "none")]),
    ]
    values = config_map("v", one="'set'", **{"values.yaml": "level: listed"})
    checkout = Fleet(repo, CHART | {"cluster/apps.yaml": [*releases, values], "large.yaml": "level: filed"}).read()
    for name in ("listed", "inline", "set", "filed"):
        assert objects_of(checkout, name)[f"{name}-settings"].body()["data"]["level"] == name
    assert "values.yaml of Secret flux-system/none cannot be had" in app(checkout, "lacking").reason


def test_a_values_file_with_an_unknown_variable_is_still_used(repo):
    shop = kustomization("shop", postBuild={"substituteFrom": [reference("ConfigMap", "absent")]})
    cart = [
        release("cart", valuesFrom=[reference("ConfigMap", "v")]),
        config_map("v", **{"values.yaml": "level: a.${X}\n"}),
    ]
    made = objects_of(Fleet(repo, CHART | {"cluster/shop.yaml": shop, "shop/cart.yaml": cart}).read(), "cart")
    assert made["cart-settings"].body()["data"]["level"] == f"a.{made['cart-settings'].wildcard}"


def test_a_release_is_named_and_its_crds_are_expected_as_flux_has_it(repo):
    long = "x" * 50
    releases = [
        release(long, targetNamespace="shop", install={"crds": "Skip"}),
        release("kept", releaseName="own", commonMetadata={"labels": {"team": "sales"}}),
    ]
    files = {"cluster/apps.yaml": releases, "charts/shop/crds/widget.yaml": crd("example.com", "Widget")}
    fleet = Fleet(repo, CHART | files)
    checkout = fleet.read()
    shortened = f"shop-{long[:35]}-{hashlib.sha256(f'shop-{long}'.encode()).hexdigest()[:12]}"
    assert [it.key[2:] for it in objects_of(checkout, long).values()] == [("shop", f"{shortened}-settings")]
    own = objects_of(checkout, "kept")["own-settings"]
    assert (own.file, own.body()["metadata"]["labels"]["team"]) == ("charts/shop/templates/settings.yaml", "sales")
    assert objects_of(checkout, "kept")["widgets.example.com"].create_only
    repo.commit({"cluster/more.yaml": release("replaced", upgrade={"crds": "CreateReplace"})})
    (definition,) = (it for it in fleet.read().manifests if it.key.name == "widgets.example.com")
    assert (definition.app, definition.create_only) == ("HelmRelease/flux-system/replaced", False)


def test_objects_that_git_marks_as_not_applied_or_not_updated(repo):
    marks = {
        "skipped": {"ssa": "Ignore"},
        "off": {"reconcile": "disabled"},
        "seed": {"ssa": "IfNotPresent"},
        "usual": {},
    }
    bodies = [config_map(name) for name in marks]
    for body, mark in zip(bodies, marks.values(), strict=True):
        body["metadata"]["annotations"] = {f"kustomize.toolkit.fluxcd.io/{key}": it for key, it in mark.items()}
    checkout = Fleet(repo, {"cluster/shop.yaml": kustomization("shop"), "shop/all.yaml": bodies}).read()
    found = {name: (it.hook, it.create_only) for name, it in objects_of(checkout, "shop").items()}
    assert found == {"skipped": (True, True), "off": (True, True), "seed": (False, True), "usual": (False, False)}


@pytest.mark.parametrize("trusted", [False, True])
def test_ignore_rules_in_git_count_only_if_they_are_trusted(repo, trusted):
    shop = kustomization("shop", ignore=[{"paths": ["/data/level"], "target": {"name": "w.*"}}])
    files = {"cluster/shop.yaml": shop, "shop/all.yaml": [config_map("web"), config_map("other")]}
    found = objects_of(Fleet(repo, files, ignore_from_git=trusted).read(), "shop")
    assert [it.paths for it in found["web"].ignore] == [("/data/level",)] * trusted
    assert found["other"].ignore == ()


def test_an_artifact_generator_puts_a_source_together(repo):
    steps = [
        {"from": "@repo/base/**", "to": "@artifact/shop/", "exclude": ["*.draft.yaml"]},
        {"from": "@repo/more/", "to": "@artifact/shop/"},
        {"from": "@repo/large.yaml", "to": "@artifact/shop/web.yaml", "strategy": "Merge"},
    ]
    spec = {
        "sources": [reference("GitRepository", "fleet", alias="repo")],
        "artifacts": [{"name": "shop", "copy": steps}],
    }
    generator = flux_object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "all", spec)
    files = {
        "cluster/apps.yaml": [generator, kustomization("shop", sourceRef=reference("ExternalArtifact", "shop"))],
        "base/web.yaml": config_map("web", level="info", zone="north"),
        "base/deep/next.draft.yaml": config_map("draft"),
        "more/a.yaml": config_map("a"),
        "large.yaml": "data: {level: debug}",
    }
    checkout = Fleet(repo, files).read()
    assert statuses(checkout) == {"root": "audited", "shop": "audited"}
    found = objects_of(checkout, "shop")
    assert (sorted(found), found["a"].file) == (["a", "web"], "more/a.yaml")
    assert found["web"].body()["data"] == {"level": "debug", "zone": "north"}


def test_the_helm_chart_that_the_controller_makes_is_needed_by_its_release(repo):
    checkout = Fleet(repo, CHART | {"cluster/cart.yaml": release("cart")}).read()
    assert [(it.kind, it.name) for it in app(checkout, "cart").live_inputs] == [("HelmChart", "flux-system-cart")]


def test_an_application_that_flux_deploys_may_have_an_unknown_variable_in_its_values(repo):
    cart = application("cart", "charts/shop", repoURL=ORIGIN, helm={"values": "level: eu-${WORD}\n"})
    shop = kustomization("shop", postBuild={"substituteFrom": [reference("ConfigMap", "absent")]})
    checkout = Fleet(repo, CHART | {"cluster/shop.yaml": shop, "shop/cart.yaml": cart}).read()
    settings = objects_of(checkout, "cart")["cart-settings"]
    assert settings.body()["data"]["level"] == f"eu-{settings.wildcard}" != "eu-"


@pytest.mark.parametrize("inline", [False, True], ids=["chartRef", "inline"])
def test_a_release_takes_its_chart_from_an_oci_repository(repo, server, inline):
    for version in ("1.0.0", "1.2.0", "2.0.0"):
        push(server, "shop", version, chart(version=version))
    spec = {"url": f"{registry(server)}/shop", "ref": {"semver": "1.x"}, "secretRef": {"name": "login"}}
    wanted = (
        {"chart": {"kind": "OCIRepository", "spec": spec}} if inline else {"chartRef": reference("OCIRepository", "a")}
    )
    cart = flux_object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "cart", wanted)
    files = {"cluster/cart.yaml": [cart] if inline else [cart, source("a", "OCIRepository", **spec)]}
    checkout = Fleet(repo, files, remotes=(Remote(url=registry(server)),)).read()
    found = app(checkout, "cart")
    assert (found.status, found.source, len(objects_of(checkout, "cart"))) == ("audited", spec["url"], 1)
    assert found.revisions == ("1.2.0",)
    needed = ["Secret/login", *["OCIRepository/flux-system-cart"] * inline]
    assert [f"{it.kind}/{it.name}" for it in found.live_inputs] == needed


@pytest.mark.parametrize(
    ("strategy", "right"), [("nohooks", {"written"}), ("combined", {"patched"}), (None, {"written", "patched"})]
)
def test_whether_a_hook_is_post_rendered(repo, strategy, right):
    hook = config_map("hook", state="written")
    hook["metadata"]["annotations"] = {"helm.sh/hook": "pre-install"}
    patch = {"target": {"kind": "ConfigMap"}, "patch": "- {op: add, path: /data/state, value: patched}"}
    spec = {"postRenderers": [{"kustomize": {"patches": [patch]}}], "commonMetadata": {"labels": {"team": "a"}}}
    shop = release("shop", **spec, postRenderStrategy=strategy)
    checkout = Fleet(repo, CHART | {"charts/shop/templates/hook.yaml": hook, "cluster/shop.yaml": shop}).read()
    assert not checkout.problems
    found = objects_of(checkout, "shop")

    def states(manifest):
        bodies = map(decode_object, (manifest.raw, *manifest.variants))
        return {(it["data"]["state"], "team" in it["metadata"].get("labels", {})) for it in bodies}

    assert states(found["hook"]) == {(it, it == "patched") for it in right}
    assert states(found["shop-settings"]) == {("patched", True)}


@pytest.mark.parametrize("spelling", ["Secret", "secrets"])
def test_no_secret_is_read_if_the_kind_is_left_out(repo, spelling):
    shop = kustomization("shop", postBuild={"substituteFrom": [{"kind": "Secret", "name": "login"}]})
    files = {"cluster/shop.yaml": shop, "shop/words.yaml": config_map("words", word="is ${WORD}")}
    fleet = Fleet(repo, files, leave_out=LeaveOut(kinds=(spelling,)))
    fleet.cluster.put(secret("login", WORD=MARKER))
    fleet.cluster.discovery = lambda: Discovery([Resource("", "v1", "Secret", "secrets", True)])
    words = objects_of(fleet.read(), "shop")["words"]
    assert words.body()["data"] == {"word": f"is {words.wildcard}"}
