"""`lbjc audit` and `lbjc suggest`."""

import json

import pytest
from label_data import NAMES, TOPICS, joint

from lbj._training import label_errors
from lbj.data import read_spans

WRONG = [3, 50, 51, 400]
SPOILED = f"""
    python {{
        for at in {WRONG}: DATA[at]["label"] = "b" if DATA[at]["label"] == "a" else "a"
        DATA[1]["label"] = None
    }}
"""
TOPIC = "    discrete Topic(dict x) <- learn Gold using Words from DATA end\n"


def lines(project, *arguments):
    result = project.lbjc(arguments[0], "spec.lbj", *arguments[1:])
    assert result.status == 0, result.err
    return [*map(json.loads, result.out.splitlines())]


def test_audit_finds_changed_labels_worst_first(project):
    spec = project.build(TOPICS + SPOILED + TOPIC)
    found = lines(project, "audit", "Topic", "--top", 4, "--json")
    assert sorted(each["index"] for each in found) == WRONG
    assert [each["confidence"] for each in found] == sorted((each["confidence"] for each in found), reverse=True)
    for each in found:
        x = spec.DATA[each["index"]]
        assert each["gold"] == x["label"] != each["predicted"] and f" {each['predicted']}" in f" {x['text']}"
    assert f"{found[0]['index']}: text: " in project.lbjc("audit", "spec.lbj", "Topic").out


def test_the_cache_keeps_the_folds_until_the_data_changes(project, monkeypatch):
    project.write("labels.txt", "b")
    edited = "    python { def data(): return [{**DATA[0], 'label': open('labels.txt').read()}, *DATA[1:]] }\n"
    spec = project.build(TOPICS + edited + TOPIC.replace("DATA", "data()"))
    assert spec.DATA[0]["label"] == "c"
    first, calls, usual = lines(project, "audit", "Topic", "--json"), [], label_errors._fold_models
    monkeypatch.setattr(label_errors, "_fold_models", lambda *given: calls.append(1) or usual(*given))
    project.report("--force")
    assert lines(project, "audit", "Topic", "--json") == first and first[0]["index"] == 0 and not calls
    project.write("labels.txt", "c")
    assert 0 not in [each["index"] for each in lines(project, "audit", "Topic", "--json")] and calls
    project.lbjc("clean", "spec.lbj")
    assert not (project.folder / ".lbjc").exists()


def test_a_model_upstream_does_not_vouch_for_a_label_that_it_learned(project):
    stacked = """
    discrete ByHeart(dict x) <- learn Gold using Words, { return x["text"] } from DATA 30 rounds end
    discrete Topic(dict x) <- learn Gold using ByHeart from DATA end
    """
    project.build(TOPICS + SPOILED + stacked)
    assert {each["index"] for each in lines(project, "audit", "Topic", "--json")} >= {*WRONG}


def test_audit_of_sets(project):
    project.build("""
        python { DATA = [(text, list(text)) for text in ["a", "b", "ab"] * 30] + [("ab", ["a"])] }
        discrete% Tags(tuple x) <- learn { senseall x[1] } using { senseall list(x[0]) } from DATA end
    """)
    (found,) = lines(project, "audit", "Tags", "--json")
    assert (found["index"], found["gold"], found["predicted"]) == (90, ["a"], ["a", "b"])


RETYPED = """
    python {
        DATA[7][4].tag, DATA[7][5].tag = "B-person", "I-person"
        DATA[20][2].tag = "I-person"
    }
"""
TAG = "    discrete Tag(Token t) <- learn Gold using Context end"


@pytest.mark.parametrize("name", ["Tagging", "Best", "Tag"])
def test_audit_of_a_tagger_lists_each_span_once_and_broken_rules_first(project, name):
    project.build(NAMES + RETYPED + TAG + joint())
    broken, retyped = lines(project, "audit", name, "--json")
    assert (broken["index"], broken["token"], broken["gold"], broken["predicted"]) == (20, 2, "I-person", "B-person")
    assert "rule" in broken and "rule" not in retyped and "we met [P" in broken["object"]
    assert retyped["index"] == 7 and retyped["predicted"].endswith("place")


def test_audit_holds_a_plain_classifiers_labels_to_the_rules(project):
    rules = """
    discrete Tag(Token t) <- learn Gold using Context from tokens(DATA) end
    inference Tagging head Sentence s { subjectto { @BIO(Tag, s); } }
    discrete Best(Token t) <- Tagging(Tag)
    """
    project.build(NAMES + RETYPED + rules)
    for name in ("Tag", "Best"):
        first = lines(project, "audit", name, "--json")[0]
        assert first["index"] == 20 * 7 + 2 and "rule" in first


def test_the_report_shows_voters_and_doubtful_labels(project):
    voter = "    discrete First(dict x) <- { return None if x['text'][0] == 'x' else x['text'][0] }\n"
    spec = project.build(TOPICS + SPOILED + voter + TOPIC.replace("end", "votedby First end"))
    assert project.lbjc("report", "spec.lbj").status == 0
    page = (project.folder / "spec.html").read_text()
    assert "Voter for Topic" in page and all(spec.DATA[at]["text"] in page for at in WRONG)


def test_audit_needs_training_labels(project):
    project.build(TOPICS + TOPIC)
    assert "it has: Topic" in project.lbjc("audit", "spec.lbj", "Words").err


def test_suggest_gives_the_least_sure_and_no_near_duplicates(project):
    spec = project.build(TOPICS + TOPIC)
    unsure = ["a1 b1 q r s t u v", "b2 c2 k l m", "z"]
    pool = [*spec.TEST[:40], *({"text": each} for each in [*unsure, *unsure, unsure[0] + " w"])]
    (project.folder / "pool.json").write_text(json.dumps(pool))
    found = lines(project, "suggest", "Topic", "--from", "read_json('pool.json')", "--top", 10)
    sure = max(range(40), key=lambda at: max(spec.Topic.probabilities(pool[at]).values()))
    assert len(found) == 10 and found[0]["index"] >= 40 and sure not in [each["index"] for each in found]
    assert sorted(each["object"]["text"][0] for each in found if each["index"] >= 40) == ["a", "b", "z"]
    assert all(each["prediction"] == spec.Topic(each["object"]) for each in found)
    assert lines(project, "suggest", "Topic", "--from", "[]") == []


@pytest.mark.parametrize("name", ["Best", "Tagging"])
def test_read_spans_reads_a_taggers_suggestions_back(project, name):
    spec = project.build(NAMES + TAG + joint().replace("testFrom TEST", "tokenizedby str.split"))
    texts = ["we met P5 in N1 T1 day2", "😀 e\u0301 नमस्ते\r\nmet P7 in N2 T2", "nothing here", ""]
    found = lines(project, "suggest", name, "--from", repr(texts))
    assert sorted(each["index"] for each in found) == [0, 1, 2, 3]
    (project.folder / "next.jsonl").write_text("".join(json.dumps(each) + "\n" for each in found if each["text"]))
    read = {
        each.text: [(span.text, span.label) for span in each.spans]
        for each in read_spans("next.jsonl", str.split, keep_empty=True)
    }
    assert read == {text: [(span.text, span.label) for span in spec.Best.spans(text)] for text in texts[:3]}
    assert ("P7", "person") in read[texts[1]]
    assert next(each for each in found if not each["index"])["label"] == [[7, 9, "person"], [13, 18, "place"]]


def test_tokens_are_suggested_as_their_sentences(project):
    project.build(NAMES + TAG.replace("end", "from tokens(DATA) end"))
    found = lines(project, "suggest", "Tag", "--from", "tokens(TEST)", "--top", 3)
    assert len(found) == 3 and all(each["index"] % 7 == 0 and each["text"].startswith("we met") for each in found)
