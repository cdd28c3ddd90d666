"""What a chart takes from outside git, held against what the real Helm renders at another time."""

import base64
import itertools
import json
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor.drift.unknowns import resolved
from auditor.model.objects import Live, dig
from auditor.model.wildcards import fits
from auditor.render.helm import Release
from auditor.render.hooks import is_passing_hook
from auditor.render.manifests import parse_manifests
from auditor.render.marks import UNKNOWN, Secret, Unknown, manifest_of, marked, render_marked, secret
from auditor.sources.tree import Unreadable
from tests.git.reading import MARKER
from tests.git.rendering import chart_tree, render

pytestmark = pytest.mark.usefixtures("renderers")


def config_map(name="settings", **data):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n" + "".join(
        f"  {key}: {text}\n" for key, text in data.items()
    )


def accepts(manifest, body):
    live = Live(manifest.key, "v1", "", "", {}, (), False, json.dumps(body).encode())
    return any(it.body() == body for it in resolved(manifest, live))


def with_data(manifest, **data):
    return manifest.body() | {"data": manifest.body()["data"] | data}


def by_helm(renderers, tree, *flags):
    chart = renderers.folder / "chart"
    for entry in tree.walk():
        (chart / entry.path).parent.mkdir(parents=True, exist_ok=True)
        (chart / entry.path).write_bytes(tree.read(entry))
    output = subprocess.check_output([renderers.real / "helm", "template", "shop", chart, *flags])
    return parse_manifests(output, "").manifests[0].body()


VOLATILE = config_map(
    random='"user:{{ randAlphaNum 1 }}@host/{{ 9 | randNumeric }}, port {{ randInt 1 3 }}"',
    clock="""'at {{ now | date "Mon Jan 2 15:04 2006" }}; {{ now.Unix }}; {{ now }}'""",
    revision='"revision {{ .Release.Revision }}"',
    state="{{ if $.Release.IsUpgrade }}existing{{ else }}new{{ end }}",
    file='{{ printf "level: info\\nid: %s\\n%s\\nmode: strict\\n" uuidv4 (genPrivateKey "ecdsa") | quote }}',
    fixed='"now {{ "now" }}{{/* now */}} {{ .Values.now }}"',
    indirect="{{ tpl .Values.stamp . | quote }}",
)


def test_only_the_text_that_depends_on_them_goes_uncompared(renderers, tmp_path):
    tree = chart_tree(VOLATILE, values="now: later\nstamp: 'year {{ now | date \"2006\" }}'")
    (manifest,) = render(tree).manifests
    for flags in ([], ["--is-upgrade"]):
        real = by_helm(renderers, tree, *flags)
        assert accepts(manifest, real)
    edits = [("user:", "root:"), ("@host", "@evil"), ("at ", "on "), ("revision 1", "version 1"), ("existing", "other")]
    edits += [
        ("info", "debug"),
        ("strict", "open"),
        ("level: info\\nid", "level: info\\nadmin: 1\\nid"),
        ("year", "day"),
    ]
    for old, new in [*edits, ("now now later", "now now sooner")]:
        assert not accepts(manifest, json.loads(json.dumps(real).replace(old, new))), old
    assert render(tree, cache=str(tmp_path / "other")).manifests == [manifest]


@pytest.mark.parametrize(
    ("text", "values", "runs"),
    [
        ("{{/* now */}}{{ if keys .Values | len }}{{ end }}", "other: '{{ .Revision }}'", 1),
        ("{{ if .Values.rotate }}{{ randAlpha 5 }}{{ lookup 1 2 3 4 }}{{ .Release.Revision }}{{ end }}", "", 2),
        ("{{ if .Release.IsUpgrade }}y{{ end }}", "", 2),
        ("{{ if .Values.rotate }}{{ now.Unix }}{{ 5 | randAlpha }}{{ uuidv4 }}{{ keys . }}{{ end }}", "", 1),
        ("{{ if not (now | date `2006`) }}y{{ end }}", "", 3),
    ],
)
def test_helm_runs_once_for_a_steady_chart_and_twice_for_most_others(renderers, text, values, runs):
    (manifest,) = render(chart_tree(config_map(a=f'"x{text}"'), values)).manifests
    assert (manifest.body()["data"], manifest.wildcard, renderers.runs("helm")) == ({"a": "x"}, "", runs)


@pytest.mark.parametrize("call", [".Release.Revision", "uuidv4", "randAlpha 4"])
def test_a_volatile_call_in_the_values_alone_is_varied(call):
    tree = chart_tree(config_map(a="{{ tpl .Values.text . }}"), f"text: 'run-{{{{ {call} }}}}'")
    (manifest,) = render(tree).manifests
    assert [accepts(manifest, with_data(manifest, a=it)) for it in ("run-31", "walk-31")] == [True, False]


@pytest.mark.parametrize("call", ["now.Unix", "uuidv4", "4 | randAlpha", "(genCA `a` 1).Key | sha1sum"])
@pytest.mark.parametrize("place", ["templates/_run.tpl", "files/run.txt"])
def test_a_volatile_call_is_varied_wherever_a_template_finds_it(call, place):
    is_file = place.startswith("files")
    use, text = (
        ("tpl (.Files.Get `files/run.txt`) .", "%s") if is_file else ("include `run` .", "{{define `run`}}%s{{end}}")
    )
    tree = chart_tree(config_map(a="{{ %s }}" % use)).edited({place: (text % f"run-{{{{ {call} }}}}").encode()})  # noqa: UP031
    (manifest,) = render(tree).manifests
    assert [accepts(manifest, with_data(manifest, a=it)) for it in ("run-31", "walk-31")] == [True, False]


def test_what_is_built_from_unsorted_keys_may_be_in_any_order_and_nothing_else():
    template = config_map(
        flag='--on={{ .Values.on_ | keys | join "," }} --safe',
        first="{{ first (sortAlpha (keys .Values.on_)) -}}",
        file='"[main]{{ range $key := keys .Values.on_ -}} \\n{{ $key }}={{ get $.Values.on_ $key }}{{ end }}\\nend"',
    ).replace("-}}\n", "}}\n")
    template += 'list: {{ toJson (concat (list "run") (keys (merge (dict) .Values.on_))) }}'
    (manifest,) = render(chart_tree(template, "on_: {use-a: 1, use-bb: 2, use-c: 3}")).manifests
    for order in itertools.permutations({"use-a": 1, "use-bb": 2, "use-c": 3}.items()):
        names, lines = [name for name, _ in order], "".join(f"{name}={value}\n" for name, value in order)
        honest = with_data(manifest, flag=f"--on={','.join(names)} --safe", first="use-a", file=f"[main]\n{lines}end")
        text = json.dumps(honest | {"list": ["run", *names]})
        assert accepts(manifest, json.loads(text))
        edits = [("--safe", "--open"), ("a=1", "a=3"), ('"use-c"', '"use-d"'), ('"run"', '"rum"'), ("--on", "--no")]
        for old, new in [*edits, (",".join(names), "use-a,use-bb,use-a")]:
            assert not accepts(manifest, json.loads(text.replace(old, new))), old


@pytest.mark.parametrize("flag", ["set", "set-string", "set-literal"])
def test_a_secret_parameter_is_read_as_helm_would_but_is_on_no_command_line(renderers, flag):
    values = ["73110000", "-731", "0731", "True", "null", r"a731\,b\\c", "{a731,731,false}", "a731,", "x{731}", "{}"]
    names = [f"word{index}" for index in range(len(values) - 1)] + [r"deep.a\.b[1]"]
    tree = chart_tree(config_map(all='{{ printf "%#v" .Values | quote }}'), "word4: gone\nword6: [a, b, c, d]\nnone:")
    given = tuple((flag, name, secret(value)) for name, value in zip(names, values, strict=True))
    (manifest,) = render(tree, Release("shop", parameters=given)).manifests
    assert not re.search(r"=\S*731", renderers.commands())
    direct = [f"--{flag}={name}={value}" for name, value in zip(names, values, strict=True)]
    assert manifest.body() == by_helm(renderers, tree, *direct)


def test_a_template_for_another_engine_is_compared_as_it_is():
    tree = chart_tree(config_map(a="{{ .Values.text | b64enc }}", b="x{{ randAlpha 5 }}"), values="text: '{{ now }}'")
    assert render(tree).manifests[0].body()["data"]["a"] == base64.b64encode(b"{{ now }}").decode()


def test_no_image_or_privilege_becomes_a_wildcard():
    pod = """\
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {run: "r{{ .Release.Revision }}"}}
spec:
  containers:
  - name: app
    image: "{{ randAlpha 5 }}"
    securityContext: {runAsUser: {{ .Release.Revision }}}
"""
    (manifest,) = render(chart_tree(pod)).manifests
    honest = manifest.body()
    honest["metadata"]["labels"]["run"] = "r99"
    assert accepts(manifest, honest)
    for change in ({"image": "miner"}, {"securityContext": {"runAsUser": 0}}):
        assert not accepts(manifest, honest | {"spec": {"containers": [honest["spec"]["containers"][0] | change]}})


def test_a_wildcard_cannot_be_written_in_git():
    written = {"a": "(unknown)", "b": "(unknown 2)", "c": "'39184'"}
    (manifest,) = render(chart_tree(config_map(**written, d="x{{ randAlpha 9 }}"))).manifests
    assert accepts(manifest, with_data(manifest, d="anything"))
    assert not any(accepts(manifest, with_data(manifest, d="x", **{key: "anything"})) for key in written)


def test_what_lookup_keeps_may_be_anything():
    template = """\
{{- $old := lookup "v1" "Secret" .Release.Namespace "login" }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data:
  url: {{ printf "db://%s@host" (dig "data" "word" "" $old | b64dec | default "first") | b64enc }}
{{- if not $old }}
---
"""
    login, once = render(chart_tree(template + config_map("once", a="b") + "{{- end }}")).manifests
    url = {host: base64.b64encode(f"db://kept@{host}".encode()).decode() for host in ("host", "evil")}
    assert [accepts(login, with_data(login, url=it)) for it in url.values()] == [True, False]
    assert (login.hook, once.hook) == (False, True)


def test_an_object_with_a_wholly_new_name_each_time_is_a_problem():
    manifests, (problem,) = render(chart_tree(config_map("x{{ randAlpha 5 | lower }}", a="b")))
    assert (manifests, "cannot be looked for" in problem.message) == ([], True)


@pytest.mark.parametrize(
    ("kind", "annotations", "passing"),
    [
        ("ConfigMap", {"helm.sh/hook": "pre-upgrade, pre-install"}, False),
        ("ConfigMap", {"helm.sh/hook": "post-install", "helm.sh/hook-delete-policy": "hook-failed"}, False),
        ("ConfigMap", {"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": "x,hook-succeeded"}, True),
        ("ConfigMap", {"helm.sh/hook": "pre-upgrade"}, True),
        ("ConfigMap", {"helm.sh/hook": "test"}, True),
        ("Job", {"helm.sh/hook": "pre-install"}, True),
        ("Role", {"argocd.argoproj.io/hook": "PreSync"}, False),
        ("Role", {"argocd.argoproj.io/hook": "Skip", "helm.sh/hook": "pre-install"}, True),
        ("Job", {}, False),
    ],
)
def test_which_hooks_need_not_be_live(kind, annotations, passing):
    assert is_passing_hook({"kind": kind, "metadata": {"name": "a", "annotations": annotations}}) == passing


ENCODED = config_map(
    plain="{{ .Values.word }}",
    base64="{{ .Values.word | b64enc }}",
    digest="{{ .Values.word | sha256sum | quote }}",
    piece="{{ .Values.word | upper | trunc 2 }}",
    url="db://{{ .Values.word }}@host",
    length="{{ len .Values.word | quote }}",
    public="{{ .Values.level }}",
)


@pytest.mark.parametrize(
    "given", [{"values": (secret({"word": MARKER}),)}, {"parameters": (("set", "word", secret(MARKER)),)}]
)
def test_what_depends_on_a_secret_is_hidden_and_never_stored(given, cache_home):
    (manifest,) = render(chart_tree(ENCODED), Release("shop", **given)).manifests
    assert set(manifest.hidden) == {("data", key) for key in ("plain", "base64", "digest", "piece", "url", "length")}
    assert manifest.body()["data"]["plain"] == MARKER
    assert not list(cache_home.glob("renders/*"))


def test_with_a_secret_an_error_is_hidden_and_doubt_hides_everything():
    release = Release("shop", values=({"word": secret(MARKER)},))
    with pytest.raises(Unreadable, match=r"\(hidden\)") as raised:
        render(chart_tree("{{ fail .Values.word }}"), release)
    assert MARKER not in str(raised.value)
    picky = '{{ if not (hasPrefix "hunter" .Values.word) }}{{ fail "no" }}{{ end }}\n'
    assert ("data",) in render(chart_tree(picky + ENCODED), release).manifests[0].hidden


def test_a_template_that_insists_on_a_secrets_shape_hides_no_more_for_it():
    picky = '{{ if not (contains "@" .Values.word) }}{{ fail "no" }}{{ end }}\n'
    (manifest,) = render(chart_tree(picky + ENCODED), Release("shop", values=({"word": secret("me@host")},))).manifests
    assert (
        {("data", "base64")}
        <= set(manifest.hidden)
        <= {("data", it) for it in manifest.body()["data"] if it != "public"}
    )


def test_a_value_that_cannot_be_had_leaves_the_rest_of_its_field_compared():
    tree = chart_tree(config_map(url="db://x{{ .Values.word }}y@host", packed="{{ .Values.word | toString | b64enc }}"))
    (manifest,) = render(tree, Release("shop", values=({"word": secret(UNKNOWN)},))).manifests
    assert accepts(manifest, with_data(manifest, url="db://xa:b/cy@host", packed="YTpiL2M="))
    assert not accepts(manifest, with_data(manifest, url="db://za:b/cy@host", packed="YTpiL2M="))
    assert marked(manifest)["data"]["url"] == Secret(Unknown(("db://x", "y@host")))


_TEXT = st.text("ab3918 /=\n(unkow)é", max_size=8)


@given(before=_TEXT, value=_TEXT, after=_TEXT)
def test_marks_survive_any_text_around_them(before, value, after):
    def substitute(variables):
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
        data = {"one": f"<{before}{variables[0]}{after}>", "two": before + variables[1] + after, "three": before}
        return parse_manifests(json.dumps(body | {"data": data}).encode(), "a.json")

    (manifest,) = render_marked([UNKNOWN, secret(value)], substitute).manifests
    real = substitute([value.replace("\n", ""), value]).manifests[0].body()
    assert accepts(manifest, real)
    assert not accepts(manifest, real | {"data": real["data"] | {"one": "!" + real["data"]["one"][1:]}})
    assert manifest.hidden == ((("data", "two"),) if value else ())
    again = manifest_of(marked(manifest), "a.json", 1)
    assert (accepts(again, real), dig(marked(again), "data", "two")) == (True, marked(manifest)["data"]["two"])


def test_no_pattern_takes_long():
    assert not fits("a?" * 200 + "b", "a" * 20_000, "?")
