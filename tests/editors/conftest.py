"""An editor, as far as a language server can tell."""

import json
import queue
import subprocess
import sys
import threading

import pytest

# Only so that a server that hangs fails its test.
PATIENCE = 60
CAPABILITIES = {
    "textDocument": {
        "hover": {"contentFormat": ["markdown"]},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
    }
}


class Editor:
    def __init__(self, folder, capabilities=CAPABILITIES, prelude=""):
        # Like the `lbjc` script, -P keeps the working folder off the path.
        command = [sys.executable, "-P", "-c", f"{prelude}\nfrom lbjc.cli.main import run; run()", "lsp", "--stdio"]
        self.process = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._inbox, self.unread, self._count, self.versions = queue.Queue(), [], 0, {}
        threading.Thread(target=self._listen, daemon=True).start()
        self.request("initialize", {"processId": None, "rootUri": folder.as_uri(), "capabilities": capabilities})
        self.notify("initialized", {})

    def _listen(self):
        with self.process.stdout as stream:
            while header := stream.readline():
                while stream.readline().strip():
                    pass
                self._inbox.put(json.loads(stream.read(int(header.removeprefix(b"Content-Length:")))))

    def notify(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self, is_wanted):
        while (found := next(filter(is_wanted, self.unread), None)) is None:
            self.unread.append(self._inbox.get(timeout=PATIENCE))
        self.unread.remove(found)
        return found

    def request(self, method, params):
        self._count += 1
        self.notify(method, params, id=self._count)
        answer = self.receive(lambda message: message.get("id") == self._count)
        if "error" in answer:
            raise RuntimeError(answer["error"]["message"])
        return answer["result"]

    def write(self, uri, text):
        """Opens the buffer, or replaces its text."""
        self.versions[uri] = self.versions.get(uri, 0) + 1
        document = {"uri": uri, "version": self.versions[uri]}
        if self.versions[uri] == 1:
            self.notify("textDocument/didOpen", {"textDocument": {**document, "languageId": "lbj", "text": text}})
        else:
            self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]})

    def close(self, uri):
        del self.versions[uri]
        self.notify("textDocument/didClose", {"textDocument": {"uri": uri}})

    def diagnostics(self, uri):
        """The next that are published for the buffer's present text, or for the closed file."""

        def is_wanted(message):
            params = message.get("params", {})
            return params.get("uri") == uri and params.get("version") == self.versions.get(uri)

        return self.receive(is_wanted)["params"]["diagnostics"]

    def ask(self, feature, uri, marked, codec="utf-16-le"):
        """Writes the text, and asks about the place that `‸` marks."""
        self.write(uri, marked.replace("‸", ""))
        lines = marked.partition("‸")[0].split("\n")
        position = {"line": len(lines) - 1, "character": len(lines[-1].encode(codec)) // len("a".encode(codec))}
        return self.request(f"textDocument/{feature}", {"textDocument": {"uri": uri}, "position": position})

    def quit(self, *, politely=True):
        if politely:
            self.request("shutdown", None)
        self.notify("exit", None)
        self.process.stdin.close()
        return self.process.wait(PATIENCE)


@pytest.fixture(scope="session")
def shared_editor(tmp_path_factory):
    editor = Editor(tmp_path_factory.mktemp("workspace"))
    yield editor
    assert editor.quit() == 0


@pytest.fixture
def editor(shared_editor):
    yield shared_editor
    for uri in list(shared_editor.versions):
        shared_editor.close(uri)
    shared_editor.unread.clear()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my spëcs").mkdir()
    return tmp_path / "my spëcs"


@pytest.fixture
def start_editor(folder):
    """Starts a server of the test's own, in the project's folder."""
    started = []

    def start(**options):
        started.append(Editor(folder, **options))
        return started[-1]

    yield start
    for editor in started:
        if editor.process.poll() is None:
            editor.quit()
