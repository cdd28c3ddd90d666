"""Which parts of a Secret are secret, and how to keep them out of what is shown or stored."""

import base64
from typing import Any

from auditor.model.objects import Object, dig

HIDDEN = "(hidden)"
# Other annotations may copy or hash the data, as kubectl's last-applied one does.
_PUBLIC_ANNOTATIONS = (
    "argocd.argoproj.io/",
    "cert-manager.io/",
    "devops-bench.io/",
    "helm.sh/",
    "kubernetes.io/service-account.",
    "meta.helm.sh/",
)
_SOPS = "ENC["
_PUBLIC_FIELDS = ("apiVersion", "kind", "type", "immutable", "metadata")
# Placeholders are valid base64, so that a stored Secret is compared like any other.
_WITHHELD, _WITHHELD_OTHER = "withheld", "withheldOTHR"


def is_secret(document: Any) -> bool:
    """A mere reference to a Secret has its kind too."""
    return dig(document, "kind") == "Secret" and any(part in document for part in ("metadata", "data", "stringData"))


def holds_secret(value: Any) -> bool:
    """Whether there is a Secret anywhere within, as in a List."""
    if isinstance(value, dict):
        return is_secret(value) or any(map(holds_secret, value.values()))
    return isinstance(value, list) and any(map(holds_secret, value))


def is_public(path: tuple[Any, ...]) -> bool:
    """Whether everything at this path of a Secret may be shown."""
    if not path or path[0] not in _PUBLIC_FIELDS:
        return False
    if path[0] == "metadata" and path[1:2] in ((), ("annotations",)):
        return len(path) > 2 and str(path[2]).startswith(_PUBLIC_ANNOTATIONS)
    return True


def fold_string_data(secret: Object) -> None:
    """Moves `stringData` into `data`, as the server does."""
    plain = secret.get("stringData")
    if isinstance(plain, dict) and isinstance(data := secret.get("data") or {}, dict):
        secret["data"] = data | {key: _encoded(value) for key, value in secret.pop("stringData").items()}


def _encoded(value: Any) -> str:
    text = "" if value is None else str(value)
    return text if text.startswith(_SOPS) else base64.b64encode(text.encode()).decode()


def borrow_encrypted(declared: Any, live: Any) -> Any:
    """Puts the live values where SOPS has encrypted git's, so that only the keys are compared."""
    if isinstance(declared, dict):
        return {key: borrow_encrypted(value, dig(live, key)) for key, value in declared.items() if key != "sops"}
    if isinstance(declared, list) and isinstance(live, list) and len(declared) == len(live):
        return list(map(borrow_encrypted, declared, live))
    return live if isinstance(declared, str) and declared.startswith(_SOPS) and live is not None else declared


def same_bytes(one: Any, other: Any) -> bool:
    """Compares base64 as the server reads it: line breaks do not count."""
    return "".join(str(one or "").split()) == "".join(str(other or "").split())


def withhold(secret: Object, declared: Object | None = None) -> Object:
    """The Secret with placeholders for its values. They differ from `declared`'s only where the values did."""

    def mask(value: Any, path: tuple[str, ...]) -> Any:
        if is_public(path):
            return value
        if isinstance(value, dict):
            return {key: mask(item, (*path, key)) for key, item in value.items()}
        if declared is None:
            return _WITHHELD
        theirs = dig(declared, *path)
        same = same_bytes(theirs, value) if path[0] == "data" else theirs == value
        return _WITHHELD if same else _WITHHELD_OTHER

    masked: Object = mask(secret, ())
    return masked


def withhold_within(value: Any) -> Any:
    if is_secret(value):
        return withhold(value)
    if isinstance(value, dict):
        return {key: withhold_within(item) for key, item in value.items()}
    return [withhold_within(item) for item in value] if isinstance(value, list) else value
