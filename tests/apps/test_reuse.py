"""A reader that has seen earlier commits must give what a new one gives, and render no more than they affect."""

import random

import pytest

from auditor.model.remotes import GitSettings, Remote
from auditor.render import checkout
from auditor.render.apps import tree
from tests.apps.fleet import SYNC, Fleet, applied_by, kustomization, objects_of, release, settings_map, source
from tests.argo import estate
from tests.argo.estate import application
from tests.git.reading import CHART, MemoryCluster, link, reader
from tests.git.servers import http_server
from tests.support.repo import Repo

pytestmark = pytest.mark.usefixtures("renderers")

_VERSIONED = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: built}\ndata: {from: '{{ .Chart.Version | sha1sum }}'}"
_FROM_WORDS = {"substituteFrom": [{"kind": "ConfigMap", "name": it, "optional": True} for it in ("words", "live")]}
FILES = CHART | {
    "cluster/apps.yaml": [
        kustomization("loose"),
        kustomization("overlay", components=["../extra"], ignoreMissingComponents=True, postBuild=_FROM_WORDS),
        kustomization("linked"),
        release("shop", chart={"valuesFiles": ["charts/shop/values.yaml", "values/shop.yaml"]}),
        release("stamped", "charts/stamped", chart={"reconcileStrategy": "Revision"}),
    ],
    "charts/stamped/Chart.yaml": "apiVersion: v2\nname: stamped\nversion: 1.0.0\n",
    "charts/stamped/templates/built.yaml": _VERSIONED,
    "loose/a.yaml": settings_map("a"),
    "overlay/kustomization.yaml": {"resources": ["../base"]},
    "base/kustomization.yaml": {"resources": ["b.yaml"]},
    "base/b.yaml": settings_map("b", word="is ${WORD:=none}"),
    "linked/kustomization.yaml": {"resources": ["c.yaml"]},
    "elsewhere/c.yaml": settings_map("c"),
    "values/shop.yaml": "level: warning",
}
CHANGES = [
    {"README.md": "Hello"},
    {"loose/deep/down/d.yaml": settings_map("d")},
    {"loose/words.yaml": settings_map("words", WORD="git")},
    {".sourceignore": "loose/a.yaml"},
    {"loose/.sourceignore": "deep/"},
    {"base/b.yaml": settings_map("b", word="was ${WORD:=none}")},
    {"base/kustomization.yml": "resources: []"},
    {"extra/kustomization.yaml": "kind: Component\ncommonAnnotations: {team: shop}"},
    {"elsewhere/c.yaml": settings_map("c", level="debug")},
    {"values/shop.yaml": "level: debug"},
    {"charts/shop/.helmignore": "settings.yaml"},
    {"charts/shop/templates/more.yaml": settings_map("more")},
]


@pytest.fixture
def fleet(repo):
    link(repo, "linked/c.yaml", "../elsewhere/c.yaml")
    return Fleet(repo, FILES)


@pytest.fixture
def rendered(monkeypatch):
    names, render_app = set(), tree.render_app
    monkeypatch.setattr(tree, "render_app", lambda it, *rest: names.add(it.key.name) or render_app(it, *rest))
    return names


def test_any_history_gives_what_its_last_commit_gives(repo, fleet):
    chance, made = random.Random(19), []
    assert not fleet.read().problems
    for change in chance.sample(CHANGES * 2, 2 * len(CHANGES)):  # each is made once, and undone once
        repo.commit({path: FILES.get(path) for path in change} if change in made else change)
        made.append(change)
        if chance.random() < 0.3:
            fleet.cluster.put(settings_map("live", WORD=str(len(made))))
        assert fleet.read() == reader(repo).read(fleet.cluster), change


def test_only_the_apps_that_read_what_changed_are_gone_through(repo, fleet, rendered):
    def after(change):
        rendered.clear()
        repo.commit(change)
        assert {it.revisions for it in fleet.read().apps if it.key.kind == "Kustomization"} == {
            (repo.git("rev-parse", "HEAD"),)
        }
        return rendered - {"linked", "stamped"}  # a symlink may lead anywhere, and the other has the commit's id in it

    fleet.read()
    assert after({"README.md": "Hello"}) == set()
    assert after({"base/b.yaml": settings_map("b")}) == {"overlay"}
    assert after({"values/shop.yaml": "level: debug"}) == {"shop"}
    fleet.cluster.put(applied_by("root", SYNC[1]) | {"status": {"lastAppliedRevision": "v2@sha1:0"}})
    assert after({"README.md": "Goodbye"}) == {"root"}


def test_what_a_spared_app_has_fetched_is_polled_until_no_app_needs_it(repo, tmp_path, monkeypatch):
    other, url = Repo(tmp_path / "other"), "https://git.example/other"
    other.commit({"tenant/old.yaml": settings_map("old")})
    files = {"cluster/apps.yaml": [source("other", url=url), kustomization("tenant", source="other")]}
    with http_server(tmp_path) as server:
        git = GitSettings(poll_seconds=0.001, cache=str(tmp_path / "cache"))
        fleet = Fleet(repo, files, remotes=(Remote(url=url, mirror=f"{server.url}/other"),), git=git)
        for _ in range(3):
            repo.commit()
            assert list(objects_of(fleet.read(), "tenant")) == ["old"]
        monkeypatch.setattr(checkout, "_SWEEP_SECONDS", 0)
        other.commit({"tenant/new.yaml": settings_map("new")})
        assert sorted(objects_of(fleet.read(), "tenant")) == ["new", "old"]
        repo.commit({"cluster/apps.yaml": None})
        assert fleet.read() is fleet.read()
        server.requests.clear()
        assert (objects_of(fleet.read(), "tenant"), server.requests) == ({}, [])
        fleet.reader.close()


def test_an_application_is_spared_unless_it_is_told_the_revision(repo, rendered):
    told = {"parameters": [{"name": "at", "value": "$ARGOCD_APP_REVISION_SHORT"}]}
    apps = [application("told", "chart", helm=told), application("plain", "chart", helm={"valueFiles": ["/mine.yaml"]})]
    repo.git("remote", "add", "origin", estate.ORIGIN)
    repo.commit(estate.CHART | {"apps/all.yaml": apps, "mine.yaml": "a: 1"})
    cluster, lasting = MemoryCluster(estate.ROOT), reader(repo)
    assert not lasting.read(cluster).problems
    for change, affected in (({}, {"told"}), ({"mine.yaml": "a: 2"}, {"told", "plain"})):
        rendered.clear()
        repo.commit(change)
        result = lasting.read(cluster)
        assert rendered == affected
        assert result == reader(repo).read(cluster)
