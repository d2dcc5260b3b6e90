"""Diagnostics, positions and the server's life, over the real protocol."""

import pytest

GOOD = "discrete Word(str w) <- { return w }\n"
BAD = "discrete Word(str w) <- { return wrod }\n"
IMPORTER = "from words_lbj import Word\ndiscrete% Both(str w) <- Word, Word\n"


def codes(diagnostics):
    return [each["code"] for each in diagnostics]


def ends(found):
    return [(found["range"][end]["line"], found["range"][end]["character"]) for end in ("start", "end")]


def test_a_fault_is_shown_until_it_is_fixed_or_closed(editor, folder):
    uri = (folder / "a.lbj").as_uri()
    editor.write(uri, BAD)
    (found,) = editor.diagnostics(uri)
    assert (found["code"], found["severity"], ends(found)) == ("undefined-name", 1, [(0, 33), (0, 37)])
    assert found["message"].startswith("`wrod` is not defined\nhint: ")
    editor.write(uri, GOOD)
    assert editor.diagnostics(uri) == []
    editor.write(uri, "discrete Word(")
    assert codes(editor.diagnostics(uri)) == ["unclosed-bracket"]
    editor.close(uri)
    assert editor.diagnostics(uri) == []


def test_an_importer_follows_the_unsaved_text_of_its_import(editor, folder):
    (folder / "words.lbj").write_text(GOOD)
    words, user = (folder / "words.lbj").as_uri(), (folder / "user.lbj").as_uri()
    editor.write(user, IMPORTER)
    assert editor.diagnostics(user) == []
    editor.write(words, BAD.replace("Word", "Form"))
    assert codes(editor.diagnostics(user)) == ["not-in-spec"]
    assert codes(editor.diagnostics(words)) == ["undefined-name"]
    editor.close(words)
    assert editor.diagnostics(user) == editor.diagnostics(words) == []


def test_a_fault_in_a_closed_import_is_shown_in_that_file(editor, folder):
    (folder / "words.lbj").write_text(BAD)
    words, user = (folder / "words.lbj").as_uri(), (folder / "user.lbj").as_uri()
    editor.write(user, IMPORTER)
    assert (editor.diagnostics(user), codes(editor.diagnostics(words))) == ([], ["undefined-name"])
    (folder / "words.lbj").write_text(GOOD)
    editor.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": words, "type": 2}]})
    assert editor.diagnostics(words) == []


def test_columns_count_utf16_units_after_a_bom_and_with_crlf(editor, folder):
    uri = (folder / "a.lbj").as_uri()
    text = '\ufeffparam Größe = "😀" + x\r\n# \u2028\f\r\nparam B = "😀😀" + y + Grö‸ße\r\n'
    assert ends(editor.ask("definition", uri, text)) == [(0, 7), (0, 12)]
    assert [ends(each) for each in editor.diagnostics(uri)] == [[(0, 22), (0, 23)], [(2, 19), (2, 20)]]


def test_a_plain_client_gets_what_it_asked_for(start_editor, folder):
    capabilities = {
        "general": {"positionEncodings": ["utf-8"]},
        "workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}},
    }
    editor, uri = start_editor(capabilities=capabilities), (folder / "a.lbj").as_uri()
    hover = editor.ask("hover", uri, '/** *a* */ param Ä = 1\nparam B = "😀" + ‸Ä', codec="utf-8")
    assert hover["contents"] == {"kind": "plaintext", "value": "param Ä = 1\n\n*a*"}
    assert ends(hover) == [(1, 19), (1, 21)]
    assert [each["location"]["uri"] for each in editor.ask("documentSymbol", uri, "param A = 1‸")] == [uri]
    registration = editor.receive(lambda message: message.get("method") == "client/registerCapability")
    assert registration["params"]["registrations"][0]["registerOptions"] == {"watchers": [{"globPattern": "**/*.lbj"}]}
    assert editor.quit(politely=False) == 1


def test_no_user_code_runs_and_an_untitled_buffer_imports_from_the_workspace(start_editor, folder):
    trap = "open('ran', 'w').close()"
    for module in ("helpers", "numpy", "pygls", "textx", "lbj", "symtable"):
        (folder / f"{module}.py").write_text(f"{trap}\ndef shape(word): ...\n")
    (folder / "words.lbj").write_text(f"python {{ {trap} }}\n{GOOD}")
    editor, uri = start_editor(), "untitled:Untitled-1"
    text = f"import helpers\n{IMPORTER}param P = {trap}\ntable T = helpers.‸shape(Wrd)\n"
    assert [item["label"] for item in editor.ask("completion", uri, text)] == ["shape"]
    assert editor.ask("definition", uri, text)["uri"] == (folder / "helpers.py").as_uri()
    assert "did you mean `Word`?" in editor.diagnostics(uri)[0]["message"]
    assert editor.quit() == 0
    assert not (folder / "ran").exists()


def test_an_internal_error_is_reported_and_survived(start_editor, folder):
    prelude = """
import lbjc.analysis.loader as loader, lbjc.editors.completion as completion
parse = loader.parse
loader.parse = lambda source: 1 / 0 if "Word" in source.text else parse(source)
completion.completions = lambda cursor: 1 / 0
"""
    editor, uri = start_editor(prelude=prelude), (folder / "a.lbj").as_uri()
    with pytest.raises(RuntimeError, match="division by zero"):
        editor.ask("completion", uri, GOOD + "‸")
    assert codes(editor.diagnostics(uri)) == ["internal-error"]
    assert editor.ask("hover", uri, "param ‸A = 1") is not None
    assert editor.diagnostics(uri) == []


def test_edits_made_during_a_check_lead_to_one_more(start_editor, folder):
    prelude = """
import os, time, lbjc.analysis.loader as loader
parse = loader.parse
def held(source):
    with open("parsed", "a") as log:
        print(source.text, file=log)
    if not os.path.exists("go"):
        os.write(1, b'Content-Length: 18\\r\\n\\r\\n{"method": "held"}')
    while not os.path.exists("go"):
        time.sleep(0.01)
    return parse(source)
loader.parse = held
"""
    editor, uri = start_editor(prelude=prelude), (folder / "a.lbj").as_uri()
    try:
        editor.write(uri, "param A = 0")
        editor.receive(lambda message: message.get("method") == "held")
        for number in range(1, 30):
            assert f"A = {number}" in editor.ask("hover", uri, f"param ‸A = {number}")["contents"]["value"]
    finally:
        (folder / "go").touch()
    assert editor.diagnostics(uri) == []
    assert (folder / "parsed").read_text().splitlines() == ["param A = 0", "param A = 29"]
    assert editor.unread == []


def test_a_place_that_does_not_exist_has_no_answer(editor, folder):
    uri = (folder / "a.lbj").as_uri()
    far = {"textDocument": {"uri": uri}, "position": {"line": 9, "character": 99}}
    assert editor.request("textDocument/hover", far) is None
    editor.write(uri, GOOD)
    assert editor.request("textDocument/definition", far) is None
