"""`Embedding`, against sentence-transformers and transformers called directly."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer

import lbj
from lbj._plans import encoders
from lbj.data import Sentence
from lbj.text import Embedding

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SPEC = f"""
    from lbj.data import Token
    from lbj.text import Embedding, NGrams
    param MODEL = "{MODEL}"
    param DATA = {{"my dog is ill": "vet", "a flat tyre": "garage", "the cat will not eat": "vet"}}
    real% Meaning(str s) <- Embedding(s, MODEL)
    real% InContext(Token t) <- Embedding(t, MODEL)
    discrete Whom(str s) <- learn {{ return DATA[s] }} using Embedding(s, MODEL) from DATA end
"""


@pytest.fixture(scope="module")
def reference():
    return SentenceTransformer(MODEL, device="cpu")


@pytest.fixture
def encoded(monkeypatch):
    """The arguments of each call of the encoder."""
    calls, real = [], encoders.encoded
    monkeypatch.setattr(encoders, "encoded", lambda source, given, *more: calls.append(given) or real(source, given))
    return calls


def test_a_text_has_the_library_s_vector(project, reference):
    spec, text = project.build(SPEC), "Ünïcode, 猫 and 🙂"
    assert list(spec.Meaning(text).values()) == pytest.approx(reference.encode(text).tolist(), abs=1e-5)
    assert Embedding(text, MODEL) == pytest.approx(reference.encode(text), abs=1e-5)


def test_a_token_has_the_mean_of_its_pieces(project, reference):
    words = ["The", "unbelievably", "can't", "New York", "\u200b", "猫猫", "end"]
    pieces = reference.tokenizer(words, is_split_into_words=True, return_tensors="pt")
    with torch.no_grad():
        states = reference[0].auto_model(**pieces).last_hidden_state[0].numpy()
    owners = np.array([-1 if each is None else each for each in pieces.word_ids()])
    assert (owners == 1).sum() > 1
    for token in Sentence.of(words):
        own = states[owners == token.index]
        assert Embedding(token, MODEL) == pytest.approx(own.mean(0) if len(own) else np.zeros(384), abs=1e-4)


def test_each_token_of_a_long_sentence_has_its_own_vector(project):
    sentence = Sentence.of((["dog"] * 7 + ["finance"]) * 150)
    vectors = np.array([list(each.values()) for each in project.build(SPEC).InContext.batch(sentence)])
    is_dog = np.array([token.form == "dog" for token in sentence])
    nearer_dog = vectors @ (vectors[is_dog].mean(0) - vectors[~is_dog].mean(0))
    assert nearer_dog[is_dog].min() > nearer_dog[~is_dog].max()


def test_texts_are_encoded_together_and_once(project, encoded):
    project.build(SPEC)
    assert [len(each) for each in encoded] == [3]
    spec = project.build(SPEC.replace("from DATA end", ", NGrams(s, 1, 1) from [*DATA, *DATA] end"))
    assert len(encoded) == 1
    assert spec.Whom.batch(["our puppy limps", "squeaky brakes"]) == ["vet", "garage"]
    assert encoded[1:] == [["our puppy limps", "squeaky brakes"]]


def test_the_package_asks_for_the_revision_that_it_was_trained_on(project, monkeypatch):
    spec, asked, real = project.build(SPEC), [], encoders.located
    version = real(MODEL).version
    assert re.fullmatch(r"[0-9a-f]{40}/\d+", version)
    assert json.dumps(version) in (project.folder / "spec_lbj/__init__.py").read_text()
    monkeypatch.setattr(encoders, "located", lambda *given: asked.append(given) or real(*given))
    assert spec.Whom("a sick hamster") == "vet" and asked == [(MODEL, version)]


def test_an_encoder_in_a_folder_ships_and_a_change_to_it_is_noticed(project, reference):
    reference.save(str(project.folder / "encoder"))
    project.build(SPEC.replace(f'param MODEL = "{MODEL}"', 'resource MODEL = "encoder"'))
    shutil.copytree(project.folder / "spec_lbj", shipped := project.folder / "elsewhere" / "spec_lbj")
    assert lbj.load(shipped).Whom("our puppy limps") == "vet"

    project.build(SPEC.replace(f'"{MODEL}"', 'Path("encoder")'))
    before, pooling = project.models(), project.folder / "encoder" / "1_Pooling" / "config.json"
    pooling.write_text(json.dumps({"word_embedding_dimension": 384, "pooling_mode": "cls"}))
    with pytest.raises(lbj.ModelError, match="has changed since"):
        project.load().Whom("our puppy limps")
    project.report()
    assert project.models() != before


def test_no_code_of_the_model_s_is_run(project, reference):
    reference.save(str(folder := project.folder / "encoder"))
    project.write("encoder/custom.py", "open('ran', 'w').close()\nclass Layer: ...")
    modules = json.loads((folder / "modules.json").read_text())
    modules[-1]["type"] = "custom.Layer"
    (folder / "modules.json").write_text(json.dumps(modules))
    assert "cannot be loaded" in project.fail(SPEC.replace(f'"{MODEL}"', 'Path("encoder")'))
    assert not (project.folder / "ran").exists()


def test_a_missing_model_says_how_to_get_one(project):
    assert "Check its name at huggingface.co" in project.fail(SPEC.replace(MODEL, "not a name"))
    assert "holds no encoder" in project.fail(SPEC.replace(f'"{MODEL}"', 'Path(".")'))


def test_tensors_serve_as_vectors_and_as_scores(project):
    spec = project.build("""
        import torch
        vector Twice(int n) <- { return torch.tensor([n, 2.0 * n], dtype=torch.bfloat16, requires_grad=True) }
        discrete{"a", "b"} Side(int ns) <- scores batch 2 { return torch.tensor([[n, 1.5] for n in ns]) }
    """)
    assert spec.Twice(3).tolist() == [3, 6] and spec.Side.batch([1, 2, 0]) == ["b", "a", "b"]


@pytest.mark.parametrize("folder", sorted(Path(__file__).parents[1].glob("formats/*/encoded")))
def test_a_stored_package_gives_its_answers(folder):
    assert lbj.load(folder).Whom.batch(["our puppy limps", "squeaky brakes"]) == ["vet", "garage"]


def test_an_estimator_encodes_each_text_once_for_all_its_folds(project, monkeypatch):
    from sklearn.model_selection import cross_val_score

    from lbj._plans import encoders
    from lbj.sklearn import estimator

    spec = project.build(
        """
        from lbj.text import Embedding
        discrete Kind(str x) <- learn { return x } using Embedding(x, "sentence-transformers/all-MiniLM-L6-v2") end
        """
    )
    asked, encoded = [], encoders.encoded
    monkeypatch.setattr(encoders, "encoded", lambda source, texts, _: asked.extend(texts) or encoded(source, texts))
    texts = ["dog", "cat", "horse", "bus", "car", "truck"]
    assert cross_val_score(estimator(spec.Kind), texts, [*"aaavvv"], cv=3).mean() > 0.5
    assert sorted(asked) == sorted(texts)
