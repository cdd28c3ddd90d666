"""Small manifests, and live objects for tests of the pure judges."""

import msgspec

from auditor.model.objects import live_from_json


def deployment(name="web", namespace=None, replicas=1, **container):
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": _metadata(name, namespace) | {"labels": {"app": name}},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [{"name": "main", "image": f"registry.example/{name}:1", **container}]},
            },
        },
    }


def config_map(name="settings", namespace=None, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": _metadata(name, namespace), "data": data}


def secret(name="login", namespace=None, **data):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": _metadata(name, namespace), "stringData": data}


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def crd(group, kind, *, plural=None, version="v1", scope="Namespaced"):
    """A definition that takes any fields."""
    plural = plural or f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


def as_live(body):
    group, _, version = body["apiVersion"].rpartition("/")
    return live_from_json(msgspec.Raw(msgspec.json.encode(body)), group, body["kind"], version)


def _metadata(name, namespace):
    return {"name": name} | ({"namespace": namespace} if namespace else {})
