"""What differs between encoders, and between the processes and the caches that they are used from."""

import os
import re
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from tokenizers import Tokenizer, models, pre_tokenizers

import lbj
from lbj._encoders.encoder import encoded
from lbj._encoders.sources import METHOD, located
from lbj._plans import encoders
from lbj.data import Sentence
from lbj.text import Embedding

MODEL, E5 = "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
SPEC = """
    from lbj.data import Token
    from lbj.text import Embedding
    param MODEL = "{}"
    real% Meaning(str s) <- Embedding(s, MODEL)
    real% InContext(Token t) <- Embedding(t, MODEL)
"""
LONG = "The committee met on Monday to discuss the budget. " * 60


@pytest.fixture(scope="module")
def reference():
    return SentenceTransformer(MODEL, device="cpu")


@pytest.fixture(scope="module")
def e5():
    return SentenceTransformer(E5, device="cpu")


def close(vector):
    return pytest.approx(np.asarray(vector), abs=1e-5)


@pytest.mark.parametrize(
    "text", [LONG, "猫が好きです犬も好きです" * 60, "a " * 254 + "b", "x" + " " * 3000 + "é!" * 400, "word " * 253]
)
def test_the_model_sees_all_of_a_long_text(reference, monkeypatch, text):
    seen, real = [], SentenceTransformer.encode
    monkeypatch.setattr(SentenceTransformer, "encode", lambda *a, **named: seen.extend(a[1]) or real(*a, **named))
    assert np.linalg.norm(Embedding(text, MODEL)) == pytest.approx(1, abs=1e-5)
    assert "".join("".join(seen).split()) == "".join(text.split())
    assert max(map(len, reference.tokenizer(seen)["input_ids"])) <= reference.max_seq_length
    assert (len(seen) == 1) == (len(reference.tokenizer(text)["input_ids"]) <= reference.max_seq_length)


def test_a_long_text_has_the_weighted_mean_of_its_windows(reference):
    halves = " ".join(["dog"] * 200), " ".join(["finance"] * 100)
    mean = np.array([200, 100]) @ reference.encode(halves)
    assert Embedding(" ".join(halves), MODEL) == close(mean / np.linalg.norm(mean))


def test_e5_gets_its_prefix_once_even_from_a_folder_of_another_name(e5, tmp_path):
    e5.save(str(tmp_path / "encoder"))
    expected = close(e5.encode("query: my dog limps"))
    assert e5.encode("my dog limps") != expected
    assert Embedding("my dog limps", E5) == expected and Embedding("query: my dog limps", E5) == expected
    assert Embedding("my dog limps", tmp_path / "encoder") == expected


@pytest.mark.parametrize(
    ("prompts", "default", "used"),
    [
        ({"query": "ask: ", "document": "tell: "}, None, "ask: "),
        ({"query": "ask: ", "own": "mine: "}, "own", "mine: "),
        ({"Classification": "sort: ", "own": "mine: "}, "own", "sort: "),
    ],
)
def test_a_declared_prompt_is_used(reference, tmp_path, prompts, default, used):
    SentenceTransformer(modules=[*reference], prompts=prompts, default_prompt_name=default).save(
        str(tmp_path), create_model_card=False
    )
    assert Embedding("my dog limps", tmp_path) == close(reference.encode(f"{used}my dog limps"))


def test_a_static_encoder_reads_tokens_and_whole_texts(tmp_path):
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "dogs": 1, "bark": 2}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.enable_truncation(2)
    static = StaticEmbedding(tokenizer, np.eye(3, dtype=np.float32))
    SentenceTransformer(modules=[static], device="cpu").save(str(tmp_path), create_model_card=False)
    assert [Embedding(t, tmp_path).tolist() for t in Sentence.of(["bark", "dogs"])] == [[0, 0, 1], [0, 1, 0]]
    assert Embedding("dogs dogs bark bark", tmp_path).tolist() == [0, 0.5, 0.5]


def test_a_tokens_word_is_found_by_its_columns_name():
    rows = [["1", "dogs"], ["2", "bark"]]
    assert Embedding(Sentence("id word", rows)[1], MODEL) == close(Embedding(Sentence.of(["dogs", "bark"])[1], MODEL))
    with pytest.raises(lbj.FeatureError, match="Name the column of words `form`"):
        Embedding(Sentence("id w", rows)[1], MODEL)
    with pytest.raises(lbj.FeatureError, match="to be a string, not None"):
        Embedding(Sentence.of(["dogs", None])[0], MODEL)


def test_the_work_for_a_token_does_not_grow_with_its_sentence(project, monkeypatch):
    asked = []
    monkeypatch.setattr(encoders, "encoded", lambda _, given, threads: asked.extend(given) or np.ones((len(given), 2)))
    words = [f"w{each}" for each in range(3000)]
    project.build(SPEC.format(MODEL)).InContext.batch(Sentence.of(words))
    assert [context[place] for context, place in asked] == words
    assert max(len(context) for context, _ in asked) < 600
    assert all(32 <= place < len(context) - 32 for context, place in asked[32:-32])


def test_a_package_keeps_the_method_that_it_was_built_with(project, e5):
    spec, code = project.build(SPEC.format(E5)), project.folder / "spec_lbj" / "__init__.py"
    first = close(e5.encode(LONG))
    assert np.array([*spec.Meaning(LONG).values()]) != first
    code.write_text(code.read_text().replace(f'/{METHOD}"', '"'))
    assert np.array([*lbj.load(code.parent).Meaning(LONG).values()]) == first


@pytest.mark.parametrize(("format", "prefix"), [(2, ""), (3, "query: ")])
def test_a_helper_module_uses_the_method_of_the_package_that_calls_it(project, monkeypatch, e5, format, prefix):
    project.write("helper.py", f"from lbj.text import Embedding\ndef meaning(s): return Embedding(s, {E5!r})")
    project.build("from helper import meaning\nvector Meaning(str s) <- { return meaning(s) }")
    code = project.folder / "spec_lbj" / "__init__.py"
    code.write_text(re.sub(r"format=\d+", f"format={format}", code.read_text()))
    monkeypatch.setattr("lbj._packages.package.FORMAT", format)
    assert lbj.load(code.parent).Meaning("my dog limps") == close(e5.encode(f"{prefix}my dog limps"))


def test_a_call_in_a_body_is_held_to_its_encoder(project, reference):
    reference.save(str(project.folder / "encoder"), create_model_card=False)
    project.build("""
        from lbj.text import Embedding
        param MODEL = Path("encoder")
        param OTHER = None
        vector Meaning(str s) <- { return Embedding(s, OTHER) if OTHER else Embedding(s, MODEL) }
        discrete Whom(str s) <- learn { return s } using Meaning from ["dog", "car"] end
    """)
    before, pooling = project.models(), project.folder / "encoder" / "1_Pooling" / "config.json"
    pooling.write_text('{"word_embedding_dimension": 384, "pooling_mode": "cls"}')
    with pytest.raises(lbj.ModelError, match="has changed since"):
        project.load().Whom("puppy")
    project.report()
    assert project.models() != before and project.load().Whom("puppy") == "dog"


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    """A copy of the model in a cache of its own, as a program that fetches files one by one would leave it."""
    whole = Path(located(MODEL).folder)
    home = tmp_path / "hub" / whole.parents[1].name
    shutil.copytree(whole, home / "snapshots" / whole.name)
    (home / "refs").mkdir()
    (home / "refs" / "main").write_text(whole.name)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(home.parent))
    return home / "snapshots" / whole.name


@pytest.mark.parametrize("lost", ["modules.json", "*token*.json vocab.txt", "sentence_*.json", "1_Pooling/*"])
def test_a_part_of_a_snapshot_is_completed_or_refused(reference, snapshot, monkeypatch, lost):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert located(MODEL).folder == str(snapshot)
    for path in [path for pattern in lost.split() for path in snapshot.glob(pattern)]:
        path.unlink()
    with pytest.raises(lbj.ModelError, match="has only a part of it"):
        located(MODEL)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    located(MODEL)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert encoded(located(MODEL), ["my dog limps"])[0] == close(reference.encode("my dog limps"))


def test_a_model_that_lacks_an_optional_file_works_offline(monkeypatch):
    source = located(E5)
    assert not Path(source.folder, "config_sentence_transformers.json").exists()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert located(E5) == source


def test_a_folder_without_a_tokenizer_is_refused(reference, tmp_path):
    reference[0].auto_model.save_pretrained(tmp_path)
    with pytest.raises(lbj.ModelError, match="it has no tokenizer"):
        Embedding("my dog limps", tmp_path)


def test_the_applications_pytorch_modes_do_not_change_a_vector(reference):
    expected, token = close(reference.encode("my dog limps")), Sentence.of(["modes", "differ"])[0]
    with torch.device("meta"), torch.autocast("cpu"):
        vector, of_token = Embedding("my dog limps", MODEL), Embedding(token, MODEL)
    assert vector == expected and of_token.any()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_can_encode(project):
    program = f"""
        import os, signal, torch
        def encode():
            from lbj.text import Embedding
            return round(float(Embedding("my dog limps " * 50, {MODEL!r})[0]), 4)
        def in_child():
            if not (child := os.fork()):
                signal.alarm(100)
                print(encode(), flush=True)
                os._exit(0)
            os.waitpid(child, 0)
        import sentence_transformers
        torch.set_num_threads(2)
        torch.ones(10**6).exp()
        in_child()
        print(encode(), flush=True)
        in_child()
        print(torch.get_num_threads())
    """
    *numbers, threads = project.python("-c", program).out.split()
    assert len(numbers) == 3 and np.ptp([*map(float, numbers)]) < 1e-3 and threads == "2"
