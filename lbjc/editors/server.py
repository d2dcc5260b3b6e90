"""The language server: the protocol, and nothing else."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from lbjc.diagnostics.diagnostic import Diagnostic, Severity
from lbjc.diagnostics.source import Span
from lbjc.editors import descriptions
from lbjc.editors.checking import Checker
from lbjc.editors.completion import Completion, completions
from lbjc.editors.cursor import Cursor
from lbjc.editors.files import Buffer
from lbjc.editors.navigation import definition_at, meaning_at
from lbjc.editors.outline import outline
from lbjc.editors.positions import Positions
from lbjc.editors.symbols import Category, Symbol

_SEVERITIES = {Severity.ERROR: types.DiagnosticSeverity.Error, Severity.WARNING: types.DiagnosticSeverity.Warning}
# The name of a category's kind, for completions and for symbols alike. All the others are classes.
_KINDS = {
    Category.CLASSIFIER: "Function",
    Category.CONSTRAINT: "Interface",
    Category.FACTOR: "Operator",
    Category.INFERENCE: "Struct",
    Category.CONSTANT: "Constant",
    Category.VARIABLE: "Variable",
    Category.FUNCTION: "Function",
    Category.MODULE: "Module",
    Category.ARGUMENT: "Property",
    Category.KEYWORD: "Keyword",
    Category.LABEL: "EnumMember",
}


class _Server(LanguageServer):
    def __init__(self) -> None:
        # pygls applies partial edits by str.splitlines(), which also breaks at characters that editors do not.
        super().__init__("lbjc", version("lbjc"), text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.checker = Checker(self._publish)
        self.is_shut_down = False
        # As the editor spells them.
        self.uris: dict[Path, str] = {}

    @property
    def _positions(self) -> Positions:
        return Positions(types.PositionEncodingKind(self.workspace.position_encoding or "utf-16").value)

    def path_of(self, uri: str) -> Path:
        """A buffer that has no file gets a name in the workspace's folder, so that it can import from there."""
        path = to_fs_path(uri)
        return Path(path) if path else Path(self.workspace.root_path or Path.cwd(), quote(uri, safe="") + ".lbj")

    def uri_of(self, path: Path) -> str:
        return self.uris.get(path) or path.absolute().as_uri()

    def range_of(self, span: Span) -> types.Range:
        start, end = (self._positions.position(span.source, offset) for offset in (span.start, span.end))
        return types.Range(types.Position(*start), types.Position(*max(start, end)))

    def edit(self, uri: str, text: str, number: int) -> None:
        path = self.path_of(uri)
        self.uris[path] = uri
        self.checker.edit(Buffer.of(path, text, number))

    def buffer(self, document: types.TextDocumentIdentifier) -> Buffer | None:
        return self.checker.buffers.get(self.path_of(document.uri))

    def cursor(self, document: types.TextDocumentIdentifier, position: types.Position) -> Cursor | None:
        if (buffer := self.buffer(document)) is None:
            return None
        return Cursor(buffer, self._positions.offset(buffer, position.line, position.character), self.checker.buffers)

    def _publish(self, path: Path, diagnostics: list[Diagnostic]) -> None:
        listed = [
            types.Diagnostic(
                self.range_of(each.span),
                descriptions.full_message(each),
                severity=_SEVERITIES[each.severity],
                code=each.code,
                source="lbjc",
            )
            for each in diagnostics
        ]
        buffer = self.checker.buffers.get(path)
        self.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(self.uri_of(path), listed, buffer.version if buffer else None)
        )


def _initialized(ls: _Server, _: types.InitializedParams) -> None:
    workspace = ls.client_capabilities.workspace
    if workspace and workspace.did_change_watched_files and workspace.did_change_watched_files.dynamic_registration:
        options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*.lbj")])
        registration = types.Registration("specs", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(types.RegistrationParams([registration]))


def _shut_down(ls: _Server, _: None) -> None:
    ls.is_shut_down = True


def _opened(ls: _Server, params: types.DidOpenTextDocumentParams) -> None:
    ls.edit(params.text_document.uri, params.text_document.text, params.text_document.version)


def _changed(ls: _Server, params: types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    ls.edit(uri, ls.workspace.get_text_document(uri).source, params.text_document.version)


def _saved(ls: _Server, params: types.DidSaveTextDocumentParams) -> None:
    ls.checker.changed_on_disk(ls.path_of(params.text_document.uri))


def _closed(ls: _Server, params: types.DidCloseTextDocumentParams) -> None:
    ls.checker.close(ls.path_of(params.text_document.uri))


def _changed_on_disk(ls: _Server, params: types.DidChangeWatchedFilesParams) -> None:
    for change in params.changes:
        ls.checker.changed_on_disk(ls.path_of(change.uri))


def _hover(ls: _Server, params: types.HoverParams) -> types.Hover | None:
    cursor = ls.cursor(params.text_document, params.position)
    if cursor is None or (meaning := meaning_at(cursor)) is None:
        return None
    span, symbol = meaning
    abilities = ls.client_capabilities.text_document
    if _has_markdown(abilities.hover.content_format if abilities and abilities.hover else None):
        contents = types.MarkupContent(types.MarkupKind.Markdown, descriptions.markdown(symbol))
    else:
        contents = types.MarkupContent(types.MarkupKind.PlainText, descriptions.plain_text(symbol))
    return types.Hover(contents, ls.range_of(span))


def _has_markdown(formats: Sequence[types.MarkupKind] | None) -> bool:
    return types.MarkupKind.Markdown in (formats or ())


def _definition(ls: _Server, params: types.DefinitionParams) -> types.Location | None:
    cursor = ls.cursor(params.text_document, params.position)
    if cursor is None or (span := definition_at(cursor)) is None:
        return None
    return types.Location(ls.uri_of(span.source.path), ls.range_of(span))


def _completion(ls: _Server, params: types.CompletionParams) -> list[types.CompletionItem]:
    cursor = ls.cursor(params.text_document, params.position)
    return [_completion_item(ls, each, rank) for rank, each in enumerate(completions(cursor) if cursor else ())]


def _completion_item(ls: _Server, completion: Completion, rank: int) -> types.CompletionItem:
    symbol = completion.symbol
    return types.CompletionItem(
        completion.text.rstrip(),
        kind=types.CompletionItemKind[_KINDS.get(symbol.category, "Class")],
        detail=symbol.signature or None,
        # A bare string is plain text.
        documentation=symbol.doc or None,
        sort_text=f"{rank:05}",
        text_edit=types.TextEdit(ls.range_of(completion.span), completion.text),
    )


def _symbols(
    ls: _Server, params: types.DocumentSymbolParams
) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
    buffer = ls.buffer(params.text_document)
    tree = _symbol_tree(ls, outline(buffer) if buffer else ())
    abilities = ls.client_capabilities.text_document
    if abilities and abilities.document_symbol and abilities.document_symbol.hierarchical_document_symbol_support:
        return tree
    uri = params.text_document.uri
    return [types.SymbolInformation(types.Location(uri, each.range), each.name, each.kind) for each in tree]


def _symbol_tree(ls: _Server, symbols: Iterable[Symbol]) -> list[types.DocumentSymbol]:
    return [
        types.DocumentSymbol(
            symbol.name,
            types.SymbolKind[_KINDS.get(symbol.category, "Class")],
            ls.range_of(symbol.extent),
            ls.range_of(symbol.span),
            detail=symbol.signature,
            children=_symbol_tree(ls, symbol.children),
        )
        for symbol in symbols
        if symbol.span and symbol.extent
    ]


def serve() -> None:
    """Answer on standard input and output, until the editor leaves."""
    logging.basicConfig(level=logging.ERROR)
    server = _Server()
    server.feature(types.INITIALIZED)(_initialized)
    server.feature(types.SHUTDOWN)(_shut_down)
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(_opened)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    server.feature(types.TEXT_DOCUMENT_DID_SAVE)(_saved)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(_changed_on_disk)
    server.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    server.feature(types.TEXT_DOCUMENT_DEFINITION)(_definition)
    server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions([".", "@", '"', "'"]))(_completion)
    server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)(_symbols)
    # pygls closes the stream that it is given, and the command still flushes its own.
    server.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    if not server.is_shut_down:
        raise SystemExit(1)
