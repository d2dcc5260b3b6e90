"""A stored model keeps the word rule that it was trained with."""

import shutil
from pathlib import Path

import pytest

import lbj
from lbj._storage import file
from lbj.data import Sentence
from lbj.text import NGrams

STORED = Path(__file__).parent / "2"
# The earlier rule drops the accent of this spelling, and so finds the known word "red". The later one keeps it.
MARKED = ("the red\u0301 apple\u0301", "")

SPEC = """
    from lbj.data import Sentence, Token
    from lbj.text import BIO, Chain, Listed, NGrams
    param DATA = [("cafe", "drink"), ("caf\\xe9", "place"), ("tea", "drink")]
    param SENTENCES = [Sentence("form tag", [(word, f"B-{kind}"), (word, f"B-{kind}")]) for word, kind in DATA] * 5
    discrete% Words(str text) cached <- { senseall NGrams(text, 1, 1) }
    discrete Planned(tuple x) <- learn { return x[1] } using NGrams(x[0], 1, 1) from DATA end
    discrete Cached(tuple x) <- learn { return x[1] } using Words(x[0]) from DATA end
    discrete Written(tuple x) <- learn { return x[1] } using { senseall NGrams(x[0], 1, 1) } from DATA end
    discrete Stacked(tuple x) <- learn { return x[1] } using Planned from DATA end
    discrete Known(Token t) <- learn { return t.tag } using Listed(t, ["St. Louis"]) from SENTENCES[0] end

    discrete Tag(Token t) <- learn { return t.tag } using NGrams(t.form, 1, 1) end
    factor Pair(Token t) <- Tag(t.previous), Tag(t) using NGrams(t.form, 1, 1)
    inference Tagging head Sentence s {
        subjectto { @Chain(Tag, s); @BIO(Tag, s); }
        learn from SENTENCES with CRF() end
    }
    inference Paired head Sentence s {
        subjectto { forall (t in s.tokens[1:]) @Pair(t); }
        learn from SENTENCES with CRF() end
    }
    discrete Entity(Token t) <- Tagging(Tag)

    discrete Parity(Token t) cached <-
        learn { return t.index % 2 } using Before, NGrams(t.form, 1, 1) from Sentence.of(["a"] * 4) 30 rounds end
    discrete Before(Token t) <- {
        return "start" if t.previous is None else t.previous.index % 2 if Parity.is_training else Parity(t.previous)
    }
"""
CAFE = "cafe\u0301"


def load_with(declared, path, **text):
    """Loads its own model again, with another record of its texts. With none, it is as format 2 stored it."""
    declared.save(path)
    header, arrays = file.unpack(path.read_bytes(), "saved")
    stored = header.pop("text")
    path.write_bytes(file.pack(header | ({"text": stored | text} if text else {}), arrays))
    declared.load(path)


def test_a_package_of_format_2_keeps_its_words(project):
    for name in ("stored", "base"):
        shutil.copytree(STORED / name, project.folder / name)
    package = project.load("stored")
    assert "the red apple" not in str(NGrams(MARKED[0], 3, 3))
    assert package.Grams(MARKED) == package.Grams(("the red apple", ""))
    assert "Word(x[0])=the red\u0301 apple\u0301" in package.Spelled(MARKED)
    assert "CharNGrams(x[0]):ed>" in package.Compiled.features(MARKED)


def test_a_model_of_format_2_keeps_its_answers_in_a_package_that_is_built_again(project):
    shutil.copytree(STORED, project.folder, dirs_exist_ok=True)
    before = project.load("stored").Compiled.scores(MARKED)
    (model,) = (STORED / "stored" / "models").glob("Compiled-*")
    lines = (STORED / "stored.lbj").read_text("utf-8").split("\n")
    features = "\n".join(lines[65:72])
    package = project.build(f"""
from lbj.data import Sentence, Token
from lbj.text import CharNGrams, Listed, Lookup, Lower, NGrams, Prefixes, Shape, Suffixes, Word
{features}
discrete Compiled(tuple x) <- learn {{ return x[1] }} using Spelled, Grams, Last from [("a b", "c"), ("d e", "f")] end
""")
    package.Compiled.load(model)
    assert package.Compiled.scores(MARKED) == before
    assert "CharNGrams(x[0]):ed>" not in package.Spelled(MARKED)


def test_each_model_of_a_package_has_its_own_rule(project):
    package, path, item = project.build(SPEC), project.folder / "model", (CAFE, "drink")
    load_with(package.Stacked, path)
    assert package.Stacked(item) == package.Stacked.batch([item])[0] == "place"
    for learned in (package.Planned, package.Cached, package.Written):
        assert learned(item) == "place"
        load_with(learned, path)
        # What is cached under one rule must not serve the other.
        assert package.Words(CAFE) == {"NGrams:caf\xe9": 1}
        assert learned(item) == learned.batch([item] * 2)[1] == learned.top(item)[0][0] == "drink"
        assert package.Words(CAFE) == {"NGrams:caf\xe9": 1}
        size = len(learned.lexicon)
        learned.train([("th\xe9 tea\u0301", "drink")])
        learned.save(path)
        learned.load(path)
        assert len(learned.lexicon) == size + 1
        assert learned(item) == "drink"

    token = Sentence.from_text("St. Louis")[0]
    assert package.Known.features(token)
    load_with(package.Known, path)
    assert not package.Known.features(token)

    load_with(package.Parity, path)
    assert package.Parity(Sentence.of(["a"] * 200)[199]) == 1

    with pytest.raises(lbj.ModelError, match=r"word rule 99.*Upgrade"):
        load_with(package.Planned, path, word_rule=99)


def test_an_inference_of_format_2_keeps_its_words_and_its_tokens(project):
    package, path = project.build(SPEC), project.folder / "model"
    marked, plain = (Sentence.of([each, each]) for each in (CAFE, "cafe"))
    for inference in (package.Tagging, package.Paired):
        assert inference.solve(marked).objective != inference.solve(plain).objective
        load_with(inference, path)
        assert inference.solve(marked).objective == inference.solve(plain).objective
    assert package.Entity.batch(marked) == [package.Entity.local(each) for each in marked] == ["B-drink"] * 2
    assert package.Tag.features(marked[0]) == package.Tag.features(plain[0])

    sentence = Sentence.from_text("l'Italie")
    assert [span.text for span in package.Entity.spans(sentence)] == ["l'Italie"]
    sentence[0].note = "edited"
    with pytest.raises(lbj.LbjError, match="in another way"):
        package.Entity.spans(sentence)
    with pytest.raises(lbj.LbjError, match=r"an earlier lbjc stored its model.*Build again"):
        package.Entity.spans("cafe")
