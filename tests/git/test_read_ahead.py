"""The child process that reads the commit for the command line."""

import subprocess
import sys

import pytest

from tests.apps.fleet import Fleet, kustomization, settings_map
from tests.support.objects import config_map

# In a process of its own, since it forks.
SCRIPT = """
import sys
from auditor.model.settings import Settings
from auditor.render.checkout import CheckoutReader
from auditor.session.read_ahead import ReadAhead
from tests.apps.fleet import SYNC, applied_by, secret
from tests.git.reading import MemoryCluster

settings = Settings(repo=sys.argv[1])
cluster = MemoryCluster(secret("login", WORD="a"), *(applied_by("root", it) for it in SYNC))
if sys.argv[2] == "broken":
    cluster.get = lambda key: 1 / 0
checkout = ReadAhead(settings).result(cluster, lambda *_: None)
print(checkout and (len(checkout.apps), checkout == CheckoutReader(settings).read(cluster)))
"""


@pytest.mark.parametrize(("cluster", "expected"), [("sound", "(2, True)\n"), ("broken", "None\n")])
def test_the_child_reads_what_the_parent_would_or_nothing(repo, renderers, pytestconfig, cluster, expected):
    shop = kustomization("shop", postBuild={"substituteFrom": [{"kind": "Secret", "name": "login"}]})
    Fleet(repo, {"cluster/shop.yaml": shop, "shop/words.yaml": settings_map("words", word="${WORD}")})
    command = [sys.executable, "-c", SCRIPT, repo.path, cluster]
    assert subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True, timeout=300) == expected


def test_plain_manifests_need_no_slow_import(site):
    site.deploy({"app.yaml": config_map()})
    command = [sys.executable, "-X", "importtime", "-m", "auditor", "verify", *site.flags]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "auditor.render.checkout" in imported
    assert [it for it in ("jsonpath_ng", "auditor.render.renderer", "cryptography") if it in imported] == []
