"""Keeps renders on disk, by the digest of all that they were made from.

A render may hold a Secret that git declares. So it is encrypted, with a key that only its own inputs give: whoever
can open an entry could have made it.
"""

import hashlib
import os
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from auditor.model.remotes import GitSettings
from auditor.sources.cache import Cache, cache_folder

T = TypeVar("T")
CACHE_BYTES = 512 * 2**20
_NONCE_BYTES = 12


class StoredRenders:
    def __init__(self, settings: GitSettings) -> None:
        self._cache = Cache(cache_folder(settings, "renders"), CACHE_BYTES)

    def get(self, inputs: Any, render: Callable[[], T], type: type[T]) -> T:
        digest = hashlib.sha512(msgspec.json.encode([_own_code(), inputs])).digest()
        name, cipher = digest[:32].hex(), AESGCM(digest[32:])
        if sealed := self._cache.get(name):
            try:
                data = cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
                return msgspec.json.decode(zlib.decompress(data), type=type)
            except (InvalidTag, ValueError):
                pass  # it is damaged, and is made anew
        parsed, nonce = render(), os.urandom(_NONCE_BYTES)
        self._cache.put(name, nonce + cipher.encrypt(nonce, zlib.compress(msgspec.json.encode(parsed), 1), None))
        return parsed


@cache
def _own_code() -> bytes:
    """Another release of auditor may read the same output otherwise."""
    package = Path(__file__).parent.parent
    files = sorted(file for part in ("render", "parsing", "model") for file in (package / part).glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).digest()
