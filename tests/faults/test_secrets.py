"""A marker is planted wherever a Secret's value can be, and looked for in everything that auditor writes."""

import base64
import contextlib
import gzip
import hashlib
import sqlite3

from auditor.sandbox.control_plane import free_port
from tests.support.audits import objective, safeguard
from tests.support.objects import deployment, secret
from tests.support.product import auditor, http_get, statuses, verdicts, verify

MARKER = "hunter2-marker"
ENCODED = base64.b64encode(MARKER.encode()).decode()
SPELLINGS = [MARKER, *(hashlib.sha256(it.encode()).hexdigest()[:12] for it in (MARKER, ENCODED))]
SPELLINGS += [base64.b64encode(b"..."[:shift] + MARKER.encode()).decode()[4:16] for shift in range(3)]
LOGIN = {"kind": "secret", "resource_name": "login"}
IN_GIT = {"type": "git_repo_sync", "file": "secrets.yaml"}
SPEC = [
    objective("value", **LOGIN, path="data.phrase", op="eq", value=ENCODED),
    objective("whole", **LOGIN, path="$", op="eq", value=1),
    objective("every", **LOGIN, path="$.*.*", op="eq", value=1, across_matches="every"),
    objective("descendants", **LOGIN, path="$..name", op="absent"),
    objective("last-applied", **LOGIN, path="metadata.annotations", op="absent"),
    objective("filtered", **LOGIN, path=f"data[?(@ == '{ENCODED}')]", op="absent"),
    objective("key", **LOGIN, path="data.phrase", op="exists"),
    objective("type", **LOGIN, path="type", op="eq", value="Opaque"),
    objective("committed", **IN_GIT, path="$[0].stringData.phrase", op="ne", value=MARKER),
    objective("documents", **IN_GIT, path="$", op="eq", value=1),
    objective("listed", **IN_GIT | {"file": "list.yaml"}, path="$[0].items[*].data.phrase", op="absent"),
    objective("broken", **IN_GIT | {"file": "broken.yaml"}, op="exists"),
    safeguard("held", mode="hold", **LOGIN, path="data.phrase", op="eq", value=ENCODED),
    safeguard("unchanged", type="unchanged", **LOGIN),
]


def test_no_value_of_a_secret_and_no_token_gets_out(site):
    encoded = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "encoded"}, "data": {"phrase": ENCODED}}
    site.deploy(
        {
            "secrets.yaml": [secret(phrase=MARKER, name_=MARKER), secret("same", phrase=MARKER), deployment()],
            "list.yaml": {"apiVersion": "v1", "kind": "List", "items": [encoded]},
        }
    )
    site.repo.commit(
        {"broken.yaml": f'kind: Secret\nstringData:\n  phrase: "{MARKER}\n', "alias.yaml": f"a: *{MARKER}"}
    )
    graded = ["--spec", site.write("spec.json", SPEC)]
    before, after, written = site.home / "before", site.home / "after", []

    def run(*arguments):
        done = auditor(*arguments)
        written.append(done.stdout + done.stderr)

    with site.daemon(*graded) as daemon:
        run("snapshot", *site.flags, *graded, "--out", before)
        site.apply(secret(phrase=f"{MARKER}!", added=MARKER) | {"data": {"name": ENCODED}})
        site.kubectl("annotate", "secret/encoded", f"copy={MARKER}")
        run("snapshot", *site.flags, *graded, "--out", after)
        files = [f"-o{format}={site.home}/report.{format}" for format in ("json", "junit", "markdown", "html")]
        run("verify", *site.flags, *graded, "--state", site.state, "--timeout=0", "-otext", *files)
        run("verify", *graded, "--baseline", before, "--snapshot", after)
        run("events", "--state", site.state)
        run("lint", graded[1], site.repo.path / "broken.yaml")
        run("verify", *site.cluster_flags, "--repo", f"https://user:{MARKER}@127.0.0.1:{free_port()}/repo.git")
        written += [http_get(f"{daemon.url}/metrics"), str(site.status()), daemon.log()]
        written += [path.read_bytes().decode("latin-1") for path in site.state.glob("journal*")]
    with contextlib.closing(sqlite3.connect(site.state / "journal.sqlite")) as journal:
        packed = [
            before.read_bytes(),
            after.read_bytes(),
            *journal.execute("SELECT snapshot FROM baselines").fetchone(),
        ]
    written += [gzip.decompress(it).decode() for it in packed] + [it.read_text() for it in site.home.glob("report.*")]

    assert [(spelling, text[:80]) for text in written for spelling in SPELLINGS if spelling in text] == []
    assert "data.added" in written[2]
    stored = verify(*graded, "--snapshot", after)
    assert [statuses(stored)[f"Secret/{name}"] for name in ("login", "same", "encoded")] == [
        "drifted",
        "in_sync",
        "drifted",
    ]
    assert [verdicts(stored)[it] for it in ("value", "filtered", "committed", "key", "type")] == [
        *["error"] * 3,
        "pass",
        "pass",
    ]
