"""Which undeclared objects are somebody else's business."""

import re
from collections.abc import Iterable

from auditor.model.objects import STATEFUL_SET, WORKLOAD_KINDS, Key, Live, Manifest, Object, Unread, dig
from auditor.model.world import World

_RECORDS = {"Event", "Lease", "PolicyReport", "CSIStorageCapacity"}  # written all the time, by controllers
_MADE_BY_THE_CLUSTER = {
    "ServiceAccount": {"default"},
    "ConfigMap": {"kube-root-ca.crt", "istio-ca-root-cert", "istio-ca-crl", "openshift-service-ca.crt"},
}
_SYSTEM_NAMESPACES = {"default", "kube-system", "kube-public"}
_SYSTEM_MANAGERS = {"kube-apiserver", "kube-controller-manager", "kubeadm"}
_CONTROLLER_MARKS = re.compile(
    r"cert-manager\.io/(certificate-name|allow-direct-injection)|controller\.cert-manager\.io/fao"
    r"|trust\.cert-manager\.io/bundle|generate\.kyverno\.io/policy-name|cert\.kyverno\.io/managed-by"
    r"|reconcile\.external-secrets\.io/.*|sealedsecrets\.bitnami\.com/sealed-secrets-key"
    r"|reflector\.v1\.k8s\.emberstack\.com/auto-reflects|control-plane\.alpha\.kubernetes\.io/leader"
    r"|(endpoints|endpointslice)\.kubernetes\.io/(managed-by|last-change-trigger-time)"
)
_CONTROLLERS = re.compile(r"cert-manager.*|kube-webhook-certgen|kube-controller-manager")
_FLUX = "helm.toolkit.fluxcd.io"


def is_expected(live: Live, world: World, hooks: Iterable[Manifest]) -> bool | Unread:
    """For an object that has no owner. Workloads get no benefit from marks, which anyone can set."""
    key = live.key
    if key.kind in _RECORDS or key.name in _MADE_BY_THE_CLUSTER.get(key.kind, ()):
        return True
    body = live.body()
    annotations = dig(body, "metadata", "annotations") or {}
    managers = {entry.get("manager", "") for entry in dig(body, "metadata", "managedFields") or ()}
    if key.namespace in _SYSTEM_NAMESPACES and managers and managers <= _SYSTEM_MANAGERS:
        return True
    if _is_from_declared_release(live, world):
        return True
    prefix = dig(body, "metadata", "generateName")
    if prefix and any(hook.key.type == key.type and hook.key.name == prefix for hook in hooks):
        return True
    if key.type in WORKLOAD_KINDS:
        return False
    if key.kind == "Secret" and body.get("type") in ("helm.sh/release.v1", "bootstrap.kubernetes.io/token"):
        return True
    if key.kind == "PersistentVolumeClaim":
        return _is_claim_of_stateful_set(key, world)
    if key.kind == "Endpoints" and Key("", "Service", key.namespace, key.name) in world.declared:
        return True
    marked = any(map(_CONTROLLER_MARKS.fullmatch, (*live.labels, *annotations)))
    return marked or (bool(managers) and all(map(_CONTROLLERS.fullmatch, managers)))


def _is_from_declared_release(live: Live, world: World) -> bool:
    """Git declares a Flux HelmRelease, and not the objects that it installs."""
    release = live.labels.get(f"{_FLUX}/namespace", ""), live.labels.get(f"{_FLUX}/name", "")
    return Key(_FLUX, "HelmRelease", *release) in world.declared


def _is_claim_of_stateful_set(claim: Key, world: World) -> bool | Unread:
    """The claims have no owner, and are named TEMPLATE-SET-ORDINAL."""
    stem, _, ordinal = claim.name.rpartition("-")
    sets = world.cluster.list(STATEFUL_SET, claim.namespace)
    if isinstance(sets, Unread) or not ordinal.isdecimal():
        return sets if isinstance(sets, Unread) else False
    bodies: list[Object] = [it.body() for it in sets if stem.endswith(it.key.name)]
    for dash in re.finditer("-", stem):
        if manifest := world.declared.get(STATEFUL_SET.key(claim.namespace, stem[dash.end() :])):
            bodies.append(manifest.body())
    return any(
        stem == f"{dig(template, 'metadata', 'name')}-{dig(body, 'metadata', 'name')}"
        for body in bodies
        for template in dig(body, "spec", "volumeClaimTemplates") or ()
    )
