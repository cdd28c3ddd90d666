"""Files past the limits are refused under a cap on memory, and the rest is still read."""

import json
import subprocess
import sys
from pathlib import Path

from auditor.parsing.documents import MAX_FILE_BYTES
from tests.git.reading import names, read
from tests.support.objects import config_map, crd

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
TOO_MUCH = {
    "size.yaml": lambda: "#" * (MAX_FILE_BYTES + 1),
    "depth.yaml": lambda: "[" * 100_000,
    "depth.json": lambda: '{"a":' * 100_000,
    "block-depth.yaml": lambda: "- " * 100_000,
    "aliases.yaml": lambda: LAUGHS,
    "merges.yaml": lambda: "a: &a {" + ",".join(f"k{n}: 1" for n in range(9999)) + "}\nb:\n" + "- <<: *a\n" * 9999,
    "aliased-text.yaml": lambda: f"a: &a {'x' * 2**20}\nb: [{'*a,' * 9999}]",
    "values.yaml": lambda: f"[{'1,' * 4_000_000}]",
    "objects.yaml": lambda: "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n" * 100_001,
}
READ_CAPPED = """
import json, resource, sys
from tests.git.reading import found, read
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
checkout = read(sys.argv[1])
print(json.dumps([found(checkout), {it.file: it.message for it in checkout.problems}]))
"""


def test_files_past_the_limits(repo):
    repo.commit({name: text() for name, text in TOO_MUCH.items()} | {"z.yaml": config_map("rest")})
    command = [sys.executable, "-c", READ_CAPPED, repo.path]
    found, problems = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
    assert found == ["rest"]
    assert {file for file, message in problems.items() if "the limit of" in message} == TOO_MUCH.keys()


def test_a_crd_of_several_megabytes_is_ordinary(repo):
    fields = {f"field{n}": {"type": "string", "description": "Says what it is, at length. " * 8} for n in range(20_000)}
    definition = crd("example.com", "Widget")
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = fields
    repo.commit({"crd.yaml": definition})
    assert names(read(repo)) == ["widgets.example.com"]
