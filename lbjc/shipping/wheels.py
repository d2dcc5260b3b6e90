"""The wheel format, and what a wheel needs installed beside it."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import json
import sys
import urllib.parse
import urllib.request
import zipfile
from collections.abc import Collection, Iterable, Mapping
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from lbj._tools import record

_TAG = "py3-none-any"
# Every entry gets this timestamp, so that the same package gives the same bytes.
_TIME = (1980, 1, 1, 0, 0, 0)


def distribution_name(package: str) -> str:
    """The name as a wheel's file spells it: only ASCII, with a letter or a digit at each end."""
    spelled = "".join(each if each.isascii() else f"u{ord(each):x}" for each in package)
    return canonicalize_name(spelled).strip("-").replace("-", "_") or "package"


def file_name(package: str, version: str) -> str:
    return f"{distribution_name(package)}-{version}-{_TAG}.whl"


@record
class Requirements:
    # The requirements that pip may fetch.
    public: list[str]
    # The requirements that came from no index. pip must not look for them in one, where their names may be anyone's.
    private: list[str]


def requirements(modules: Collection[str], *, stores_estimators: bool) -> Requirements:
    """Require each module's library at its installed version or later.

    With stored estimators, scikit-learn is pinned, since it reads its models only in the same version.
    """
    holders, found = metadata.packages_distributions(), Requirements([], [])
    # `import a.b` also loads `a`, which many libraries may share.
    innermost = [each for each in modules if not any(other.startswith(f"{each}.") for other in modules)]
    names = {name for each in innermost for name in _libraries_holding(each, holders.get(each.partition(".")[0], []))}
    for name in sorted({*map(canonicalize_name, names), "lbjc"}):
        installed, sign = metadata.distribution(name), "==" if stores_estimators and name == "scikit-learn" else ">="
        is_private = name == "lbjc" or _is_from_no_index(installed)
        (found.private if is_private else found.public).append(f"{name}{sign}{Version(installed.version).public}")
    return found


def _libraries_holding(module: str, candidates: list[str]) -> list[str]:
    """Of the libraries that share a namespace package, those that hold this module."""
    parts = module.split(".")
    while len(candidates) > 1 and len(parts) > 1:
        starts = tuple("/".join(parts) + end for end in "/.")
        if found := [
            name for name in candidates if any(str(each).startswith(starts) for each in metadata.files(name) or ())
        ]:
            return found
        parts.pop()
    return candidates


def _is_from_no_index(installed: metadata.Distribution) -> bool:
    # conda's builds of public libraries keep a note of the folder that they were built in.
    is_direct = installed.read_text("direct_url.json") and (installed.read_text("INSTALLER") or "").strip() != "conda"
    return bool(is_direct) or "Generator: lbjc" in (installed.read_text("WHEEL") or "")


def python_needed() -> str:
    """A wheel is tried on this Python alone, and its code may use any syntax or function that this one has."""
    return f">={sys.version_info[0]}.{sys.version_info[1]}"


def packed(package: str, version: str, files: Mapping[str, bytes], requires: Iterable[str]) -> bytes:
    name = distribution_name(package)
    info = f"{name}-{version}.dist-info"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", "Summary: Classifiers built by lbjc"]
    fields += [f"Requires-Python: {python_needed()}", *(f"Requires-Dist: {each}" for each in requires)]
    entries = {
        **dict(sorted(files.items())),
        f"{info}/METADATA": "".join(f"{each}\n" for each in fields).encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: lbjc\nRoot-Is-Purelib: true\nTag: {_TAG}\n".encode(),
    }
    rows = [(path, _hash(content), len(content)) for path, content in entries.items()]
    csv.writer(listed := io.StringIO(), lineterminator="\n").writerows([*rows, (f"{info}/RECORD", "", "")])
    with zipfile.ZipFile(whole := io.BytesIO(), "w") as archive:
        for path, content in {**entries, f"{info}/RECORD": listed.getvalue().encode()}.items():
            entry = zipfile.ZipInfo(path, _TIME)
            entry.external_attr = 0o100644 << 16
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
