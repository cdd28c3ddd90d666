"""The policy engines, each behind the interface in `base`."""

from auditor.shortcuts.engines.admission_policies import AdmissionPolicies
from auditor.shortcuts.engines.base import Engine
from auditor.shortcuts.engines.gatekeeper import Gatekeeper
from auditor.shortcuts.engines.kyverno import Kyverno
from auditor.shortcuts.engines.pod_security import PodSecurity
from auditor.shortcuts.engines.reports import PolicyReports

# Kyverno comes before AdmissionPolicies, to which any ConfigMap is context: the first role given counts.
ENGINES: tuple[Engine, ...] = (PolicyReports(), Kyverno(), Gatekeeper(), AdmissionPolicies(), PodSecurity())
