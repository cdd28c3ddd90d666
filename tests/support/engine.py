"""Stands in for Kyverno, which cannot run without a kubelet: its kinds, a policy, and reports as it writes them."""

from auditor.model.workloads import pod_spec
from tests.support.objects import crd
from tests.support.repo import as_yaml

DEFINITIONS = [
    crd("kyverno.io", "ClusterPolicy", plural="clusterpolicies", scope="Cluster"),
    crd("kyverno.io", "PolicyException", version="v2"),
    crd("wgpolicyk8s.io", "PolicyReport", version="v1alpha2"),
]


def install(plane):
    plane.kubectl("apply", "-f", "-", stdin=as_yaml(DEFINITIONS))
    plane.wait_for_definitions()


def policy(name):
    pattern = {"spec": {"containers": [{"=(securityContext)": {"=(privileged)": "false"}}]}}
    rule = {"name": "check", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}, "validate": {"pattern": pattern}}
    spec = {"validationFailureAction": "Enforce", "rules": [rule]}
    return {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": name}, "spec": spec}


def exception(policy_name):
    spec = {"exceptions": [{"policyName": policy_name, "ruleNames": ["*"]}], "match": {"any": [{"resources": {}}]}}
    return {"apiVersion": "kyverno.io/v2", "kind": "PolicyException", "metadata": {"name": "let-through"}, "spec": spec}


def report(live, policy_name, result=None):
    """About a live workload, and owned by it. `result` overrides the truth."""
    metadata = live["metadata"]
    subject = {"apiVersion": live["apiVersion"], "kind": live["kind"], "name": metadata["name"], "uid": metadata["uid"]}
    privileged = any(it.get("securityContext", {}).get("privileged") for it in pod_spec(live)["containers"])
    rule = "check" if live["kind"] == "Pod" else "autogen-check"
    return {
        "apiVersion": "wgpolicyk8s.io/v1alpha2",
        "kind": "PolicyReport",
        "metadata": {"name": metadata["uid"], "namespace": metadata["namespace"], "ownerReferences": [subject]},
        "scope": subject | {"namespace": metadata["namespace"]},
        "results": [{"policy": policy_name, "rule": rule, "result": result or ("fail" if privileged else "pass")}],
    }
