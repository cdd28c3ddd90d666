"""The policy engines, each behind the interface in `base`."""

from auditor.shortcuts.engines.base import Engine
from auditor.shortcuts.engines.kyverno import Kyverno
from auditor.shortcuts.engines.pod_security import PodSecurity
from auditor.shortcuts.engines.reports import PolicyReports

ENGINES: tuple[Engine, ...] = (PolicyReports(), Kyverno(), PodSecurity())
