"""What a wheel holds: the package, with the user's modules and the imported specs inside it."""

from __future__ import annotations

import importlib
import json
from collections.abc import Collection, Iterable
from dataclasses import field
from pathlib import Path, PurePath

from lbj import ModelError
from lbj._tools import BUNDLED, SUFFIX, Package, package_of, record, shipped_model
from lbjc.analysis.library import LINKAGE
from lbjc.builder.tracking.inputs import MANIFEST, Inputs, digest
from lbjc.builder.tracking.modules import Modules, is_library
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Failure
from lbjc.inspection.built import Built
from lbjc.shipping import resources
from lbjc.shipping.generated import Generated, without_path
from lbjc.shipping.listing import Listing
from lbjc.shipping.provenance import Withheld, shipped_parts, strings_in
from lbjc.shipping.rewriting import Text, moved_imports
from lbjc.shipping.selection import Name, in_service, is_standard, select


@record
class Contents:
    name: str
    # By their paths in the wheel.
    files: dict[str, bytes] = field(default_factory=dict)
    # The top-level modules that were put inside the package, and the installed modules that any of it imports.
    bundled: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    packages: list[Package] = field(default_factory=list)
    # The user's modules and the specs' names that only the build uses.
    omitted_modules: list[str] = field(default_factory=list)
    omitted_names: list[Name] = field(default_factory=list)
    listing: Listing = field(default_factory=Listing)


def gather(built: Built, keep: Collection[str], *, feature_names: bool) -> Contents:
    """Collect the wheel's files. `keep` lists names and files to include that would otherwise be left out."""
    try:
        return _Gatherer(built, keep, feature_names).gathered()
    except OSError as error:
        reason = f"{error.filename} cannot be read: {error.strerror}"
    except resources.Changed as error:
        reason = f"{error} changed since the build"
    raise refusal(built, reason, f"run `lbjc build {built.source.path}`")


def refusal(built: Built, reason: str, hint: str, *notes: str) -> Failure:
    return Failure(Problem.NOT_SHIPPABLE.at(built.source.whole_file, reason=reason, hint=hint, notes=notes))


class _Gatherer:
    def __init__(self, built: Built, keep: Collection[str], feature_names: bool) -> None:
        self._feature_names = feature_names
        self._built, self._keep, self._main = built, keep, built.module.__name__
        self._home = f"{self._main}.{BUNDLED}"
        inputs = Inputs(built.spec_folder)
        modules = Modules(inputs, (), in_service)
        self._read = {each for key in built.history.inputs for each in (inputs.path(key), *inputs.path(key).parents)}
        places = {name: place for name in modules.reached([self._main]) if (place := modules.place_of(name))}
        self._installed = {name for name, place in places.items() if "." not in name and is_library(str(place))}
        self._own = {name: place for name, place in places.items() if name.partition(".")[0] not in self._installed}
        self._specs = {
            name: Generated(package, self._text(place))
            for name, place in self._own.items()
            if place.with_name(MANIFEST).is_file() and (package := package_of(importlib.import_module(name)))
        }
        self._selection = select(self._main, self._specs, modules, keep)
        self._contents = Contents(self._main)
        # The names and files seen so far that `keep` may refer to. Any other entry in it is an error.
        self._found: set[str] = set()
        kept = self._selection.modules
        self._pruned = {
            name: self._specs[name].pruned(self._selection.statements) for name in kept if name in self._specs
        }
        self._resources = {name: self._shipped_resources(name) for name in self._pruned}
        partial = (
            Name(module, name)
            for module, found in self._resources.items()
            for name, each in found.items()
            if each.hidden or each.links
        )
        strings = strings_in(self._pruned[name].tree if name in self._pruned else modules.tree(name) for name in kept)
        self._withheld = Withheld({*self._selection.omitted, *partial}, self._own.keys() - {*kept}, strings)

    def _shipped_resources(self, module: str) -> dict[str, resources.Resource]:
        spec = self._specs[module]
        copies = {
            name: each for name, each in spec.resources().items() if Name(module, name) not in self._selection.omitted
        }
        originals = resources.originals_of(spec.package) if copies else {}
        return {
            name: resources.shipped(spec.package, each, originals.get(name), self._keep)
            for name, each in copies.items()
        }

    def gathered(self) -> Contents:
        contents, listing, kept = self._contents, self._contents.listing, self._selection.modules
        contents.bundled.extend(name for name in kept if name in self._own and "." not in name and name != self._main)
        contents.libraries.extend(
            name for name in kept if name.partition(".")[0] in self._installed and not is_standard(name)
        )
        contents.libraries.extend(["rapidfuzz", "scipy"] * (LINKAGE in kept))
        contents.omitted_modules.extend(sorted(self._own.keys() - {*kept}))
        contents.omitted_names.extend(self._selection.omitted)
        listing.omit("modules", contents.omitted_modules)
        listing.omit("libraries", (name for name in self._installed - {*kept} if not is_standard(name)))
        if contents.bundled:
            contents.files[f"{self._main}/{BUNDLED}/__init__.py"] = b""
        for name in filter(self._own.__contains__, kept):
            self._add_module(name, self._own[name])
        if unknown := sorted({*self._keep} - self._found):
            reason = f"--keep names {unknown[0]}, which is neither a name of the spec nor a file of a shipped resource"
            raise refusal(self._built, reason, "spell it as `lbjc package` lists it")
        return contents

    def _add_module(self, name: str, place: Path) -> None:
        contents = self._contents
        inside = (name if name.partition(".")[0] == self._main else f"{self._home}.{name}").replace(".", "/")
        if place.is_dir():
            contents.files[f"{inside}/__init__.py"] = b""
        elif place.suffix != ".py":
            reason = f"{place} is compiled, and the wheel is for every platform"
            raise refusal(self._built, reason, "install that module as a library of its own, and build again")
        elif name in self._specs:
            contents.files.update({f"{inside}/{file}": each for file, each in self._package(name).items()})
        else:
            text, file = self._text(place), f"{inside}/__init__.py" if place.name == "__init__.py" else f"{inside}.py"
            contents.files[file] = text.edited(moved_imports(text, contents.bundled, self._home))
            contents.listing.hold("your modules, whole", [name])

    def _text(self, file: Path) -> Text:
        try:
            return Text(file.read_bytes())
        except (OSError, SyntaxError, ValueError) as error:
            reason = f"{file} cannot be read as Python: {error}"
            raise refusal(self._built, reason, "mend it, and build again") from None

    def _package(self, module: str) -> dict[str, bytes]:
        """The files of a spec's package, by their paths in it."""
        spec, selection = self._specs[module], self._selection
        omitted = {each.text for each in selection.omitted if each.module == module}
        self._contents.packages.append(spec.package)
        self._list_names(module, omitted)
        parts = shipped_parts(spec.package.name, spec.features()[0], self._withheld)
        checked = (each.name for each in parts.values() if each.kind in ("param", "variable"))
        self._contents.listing.hold("digests of params and variables that features read", checked)
        models, files = self._models(module, omitted, parts)
        files["py.typed"] = b""
        for name, form, _, file in spec.package.exports.values():
            files[file] = (spec.package.folder / file).read_bytes()
            self._contents.listing.hold("encoders", [f"{name} ({form})"])
        for resource in self._resources[module].values():
            files |= resource.files
            self._list_resource(resource)
        code = spec.shipped(
            self._pruned[module],
            omitted=omitted,
            models=models,
            resources={name: each.path for name, each in self._resources[module].items()},
            parts=parts,
            read=self._read,
            moved=self._contents.bundled,
            home=self._home,
        )
        return {**files, "__init__.py": code, MANIFEST: json.dumps({"files": sorted(files)}, indent=2).encode() + b"\n"}

    def _shown(self, module: str, names: Iterable[str]) -> list[str]:
        return [name if module == self._main else f"{module}.{name}" for name in names]

    def _list_names(self, module: str, omitted: set[str]) -> None:
        spec, listing = self._specs[module], self._contents.listing
        self._found |= {*spec.package.namespace, *self._shown(module, spec.package.namespace)}
        params = {name: is_set for name, is_set in spec.params().items() if name not in omitted}
        shared = {each.text for each in self._selection.shared if each.module == module} & spec.own_values()
        for name in (name for name in params if params[name] and name in shared):
            value = spec.package.namespace.get(name)
            is_path = isinstance(value, PurePath) or (
                isinstance(value, str) and without_path(value, self._read) != value
            )
            if not (is_path or isinstance(value, int | float)) and Name(module, name) not in self._selection.needed:
                reason = f"it would hold what -D gave {name}, which no classifier or rule uses, but other Python does"
                hint = f"let only the build's clauses lead to {name}; or, if it is no secret, give `--keep {name}`"
                raise refusal(self._built, reason, hint)
        listing.hold("specs", [spec.package.spec])
        listing.hold("params", self._shown(module, (f"{name} (from -D)" if params[name] else name for name in params)))
        listing.hold("values that the build uses too", self._shown(module, shared))
        listing.omit("names", self._shown(module, omitted))

    def _models(
        self, module: str, omitted: set[str], parts: Collection[str]
    ) -> tuple[dict[str, str], dict[str, bytes]]:
        """Each model's path, and the files."""
        package, tables = self._specs[module].package, self._specs[module].tables()
        models = f"models, with {'' if self._feature_names else 'digests of '}their features' names"
        paths, files = {}, {}
        for name, each in package.declarations.items():
            if name in omitted:
                continue
            if name in package.models:
                file = package.folder / package.models[name]
                try:
                    content = shipped_model(file.read_bytes(), str(file), parts, feature_names=self._feature_names)
                except ModelError as error:
                    raise refusal(
                        self._built, str(error), f"mend that, and run `lbjc build {self._built.source.path}`"
                    ) from None
                paths[name] = f"models/{name}-{digest(content)}{SUFFIX}"
                files[paths[name]] = content
                kind = "tables, as they are" if name in tables else models
                self._contents.listing.hold(kind, self._shown(module, [name]))
            elif each.store and not each.store.untrained:
                raise refusal(self._built, f"{name} has no model yet", f"run `lbjc build {self._built.source.path}`")
        return paths, files

    def _list_resource(self, resource: resources.Resource) -> None:
        listing, count = self._contents.listing, len(resource.files)
        self._found |= resource.asked
        listing.hold("resources", [resource.spelled + f" ({count:,} files)" * (count > 1)])
        listing.hold(f"empty folders, each given a {resources.PLACEHOLDER} file", resource.empty_folders)
        listing.omit("hidden files", resource.hidden)
        listing.omit("links out of a resource", resource.links)
