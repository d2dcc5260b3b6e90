"""The wheel format, and what a wheel needs installed beside it."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import json
import urllib.parse
import urllib.request
import zipfile
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

_TAG = "py3-none-any"
# So that the same package gives the same bytes.
_TIME = (1980, 1, 1, 0, 0, 0)


def distribution_name(package: str) -> str:
    """As a wheel's file spells it. Only ASCII is allowed there, with a letter or a digit at each end."""
    spelled = "".join(each if each.isascii() else f"u{ord(each):x}" for each in package)
    return canonicalize_name(spelled).strip("-").replace("-", "_") or "package"


def file_name(package: str, version: str) -> str:
    return f"{distribution_name(package)}-{version}-{_TAG}.whl"


def requirements(modules: Iterable[str], *, stores_estimators: bool) -> list[str]:
    """Each library from the version that is installed. scikit-learn reads its models only in the same version."""
    holders = metadata.packages_distributions()
    names = {canonicalize_name(name) for module in modules for name in holders.get(module, ())} | {"lbjc"}
    exact = {"scikit-learn"} if stores_estimators else set()
    return [
        f"{name}{'==' if name in exact else '>='}{Version(metadata.version(name)).public}" for name in sorted(names)
    ]


def packed(package: str, version: str, files: Mapping[str, bytes], requires: Iterable[str]) -> bytes:
    name = distribution_name(package)
    info = f"{name}-{version}.dist-info"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", "Summary: Classifiers built by lbjc"]
    fields += ["Requires-Python: >=3.11", *(f"Requires-Dist: {each}" for each in requires)]
    entries = {
        **dict(sorted(files.items())),
        f"{info}/METADATA": "".join(f"{each}\n" for each in fields).encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: lbjc\nRoot-Is-Purelib: true\nTag: {_TAG}\n".encode(),
    }
    rows = [(path, _hash(content), len(content)) for path, content in entries.items() if not path.endswith("/")]
    csv.writer(record := io.StringIO(), lineterminator="\n").writerows([*rows, (f"{info}/RECORD", "", "")])
    with zipfile.ZipFile(whole := io.BytesIO(), "w") as archive:
        for path, content in {**entries, f"{info}/RECORD": record.getvalue().encode()}.items():
            entry = zipfile.ZipInfo(path, _TIME)
            entry.external_attr = (0o40755 if path.endswith("/") else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return whole.getvalue()


def _hash(content: bytes) -> str:
    return f"sha256={base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b'=').decode()}"


def origin_of_lbjc() -> Path | None:
    """The wheel or the folder that lbjc was installed from, if pip noted one and it is still there."""
    for each in metadata.distributions(name="lbjc"):
        address = urllib.parse.urlsplit(json.loads(each.read_text("direct_url.json") or "{}").get("url", ""))
        if address.scheme == "file" and (path := Path(urllib.request.url2pathname(address.path))).exists():
            return path
    return None
