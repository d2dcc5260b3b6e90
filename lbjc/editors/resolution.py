"""Following names through imports: to other specs, to the user's modules and to the runtime."""

from __future__ import annotations

import unicodedata
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lbjc.diagnostics.source import Source, Span
from lbjc.editors import library
from lbjc.editors.files import Buffers, source_at
from lbjc.editors.outline import outline
from lbjc.editors.symbols import Category, Origin, Symbol
from lbjc.syntax.packages import package_of


class Resolver:
    """Serves one request about one spec, so it may remember what it has read."""

    def __init__(self, spec: Source, buffers: Buffers) -> None:
        self._spec, self._buffers, self._folder = spec, buffers, spec.path.parent
        self._names: dict[Path, dict[str, Symbol]] = {}
        self._modules: dict[tuple[Path, str], Symbol | None] = {}

    @cached_property
    def _specs(self) -> dict[str, Path]:
        return {package_of(path): path for path in sorted(self._folder.glob("*.lbj"))}

    def in_scope(self, source: Source) -> dict[str, Symbol]:
        """Imports are not yet followed."""
        return {**library.implicit_names(), **self._defined(source)}

    def _defined(self, source: Source) -> dict[str, Symbol]:
        if source.path not in self._names:
            # Stored before it is filled, which ends a cycle of `import *`.
            names = self._names[source.path] = {}
            for symbol in outline(source):
                if symbol.name != "*":
                    names[symbol.name] = symbol
                elif symbol.origin and (module := self.module(symbol.origin.module, source)):
                    offered = self.attributes(module).items()
                    names |= {name: each for name, each in offered if name not in names and not name.startswith("_")}
        return self._names[source.path]

    def find(self, dotted: str, scope: dict[str, Symbol]) -> Symbol | None:
        """What a dotted name stands for. Like Python, it takes a name in its normal form."""
        first, *rest = unicodedata.normalize("NFKC", dotted).split(".")
        symbol = scope.get(first)
        for name in rest:
            symbol = symbol and self._attribute(self.followed(symbol), name)
        return symbol and self.followed(symbol)

    def followed(self, symbol: Symbol) -> Symbol:
        """What an import leads to, or the last import on the way that can be found."""
        seen: set[Span] = set()
        while symbol.origin and symbol.span and symbol.span not in seen:
            seen.add(symbol.span)
            symbol = self._imported(symbol.origin, symbol.span.source) or symbol
        return symbol

    def _imported(self, origin: Origin, importer: Source) -> Symbol | None:
        if origin.name is None:
            return self.module(origin.module, importer)
        submodule = origin.module + ("" if origin.module.endswith(".") else ".") + origin.name
        module = self.module(origin.module, importer)
        found = self.attributes(module).get(origin.name) if module else None
        # A package's `from . import part` finds itself.
        is_itself = found is not None and found.span is not None and found.span.source is importer
        return self.module(submodule, importer) if found is None or is_itself else found

    def _attribute(self, owner: Symbol, name: str) -> Symbol | None:
        found = self.attributes(owner).get(name)
        if found is None and owner.category is Category.MODULE:
            module = owner.origin.module if owner.origin else owner.name
            return self.module(f"{module}.{name}", self._spec)
        return found

    def attributes(self, symbol: Symbol) -> dict[str, Symbol]:
        if symbol.type_name and symbol.span:
            kind = self.find(symbol.type_name, self.in_scope(symbol.span.source))
            return self.attributes(kind) if kind else {}
        if symbol.runtime is not None:
            return library.attributes(symbol.runtime)
        if symbol.category is Category.MODULE and symbol.span and not symbol.origin:
            return self._defined(symbol.span.source)
        return {child.name: child for child in symbol.children}

    def module(self, name: str, importer: Source) -> Symbol | None:
        name = unicodedata.normalize("NFKC", name)
        if name in library.MODULES:
            return library.described(name, library.MODULES[name])
        level = len(name) - len(name.lstrip("."))
        folder = (importer.path.parents[level - 1 :] or [self._folder])[0] if level else self._folder
        if (folder, name) not in self._modules:
            self._modules[folder, name] = self._module_in(folder, name)
        return self._modules[folder, name]

    def _module_in(self, folder: Path, name: str) -> Symbol | None:
        stem = folder.joinpath(*name.split("."))
        # A spec comes before the package that was generated from it.
        paths = [self._specs[name]] if name in self._specs else [stem / "__init__.py", Path(f"{stem}.py")]
        source = next(filter(None, (source_at(path, self._buffers) for path in paths)), None)
        return Symbol(name, Category.MODULE, f"import {name}", span=source.whole_file) if source else None

    def module_names(self) -> list[str]:
        """The modules that can be looked into."""
        files = [path.stem for path in self._folder.glob("*.py")]
        packages = [path.parent.name for path in self._folder.glob("*/__init__.py")]
        own = {package_of(self._spec.path)}
        return sorted({*filter(str.isidentifier, [*files, *packages]), *self._specs, *library.MODULES} - own)

    def with_labels(self, classifier: Symbol) -> Symbol:
        """With its labeler's declared values, if it has none of its own."""
        other: Symbol | None = classifier
        seen: set[Span] = set()
        while other and not other.labels and other.labels_from and other.span and other.span not in seen:
            seen.add(other.span)
            other = self.find(other.labels_from, self.in_scope(other.span.source))
        return replace(classifier, labels=other.labels) if other else classifier

    def place_of(self, symbol: Symbol) -> Span | None:
        if symbol.span is not None or symbol.runtime is None:
            return symbol.span
        path = library.file_of(symbol.runtime)
        source = source_at(path, {}) if path and path.suffix == ".py" else None
        if source is None or symbol.category is Category.MODULE:
            return source.whole_file if source else None
        found = self.find(getattr(symbol.runtime, "__qualname__", ""), self._defined(source))
        return found.span if found else None
