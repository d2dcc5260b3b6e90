"""Encoders as "onnx", "int8" and "static", against sentence-transformers and tokenizers called directly."""

import json
import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from support import ROOT
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoTokenizer, BertConfig, BertModel

import lbj
from lbj._encoders import exporting, libraries
from lbj._encoders.encoder import encoded
from lbj._encoders.exporting import exported
from lbj._encoders.static import StaticEncoder
from lbj._storage import file
from lbj.data import Sentence
from lbj.text import Embedding

MODEL, WITH_GRAPH = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
FORMS = ("onnx", "int8", "static")
TEXTS = ["my dog limps", "Ünïcode, 猫 and 🙂", "", "A flat TYRE?", "the cat will not eat", "The budget was cut. " * 80]
SPEC = f"""
    from lbj.text import Embedding, NGrams
    param MODEL = "{MODEL}"
    param FORM = "int8"
    param DATA = {{"my dog is ill": "vet", "a flat tyre": "garage", "a sick cat": "vet", "it stalls": "garage"}}
    discrete Whom(str s) <- learn {{ return DATA[s] }} using Embedding(s, MODEL, FORM), NGrams(s, 1, 1) from DATA end
"""
NEW = {"our puppy limps": "vet", "squeaky brakes": "garage"}


def cosine(one, other):
    return float(one @ other / np.linalg.norm(one) / np.linalg.norm(other))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty one, for the exports of a test's own models."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path / "assets" / "lbjc"


def saved_tiny(folder, *later, **settings):
    torch.manual_seed(0)
    config = BertConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32)
    BertModel(config).save_pretrained(folder / "bare")
    AutoTokenizer.from_pretrained(MODEL).save_pretrained(folder / "bare")
    model = SentenceTransformer(modules=[modules.Transformer(str(folder / "bare")), *later], device="cpu", **settings)
    model.save(str(folder / "tiny"), create_model_card=False)
    return folder / "tiny"


@pytest.mark.parametrize(("form", "least"), [("onnx", 0.99999), ("int8", 0.97)])
def test_texts_and_tokens_have_the_vectors_that_pytorch_gives(form, least):
    words = ["The", "unbelievably", "can't", "New York", "猫猫", "end"]
    items = [*TEXTS, *Sentence.of(words), *Sentence.of(words * 60).tokens[::37]]
    assert min(cosine(Embedding(each, MODEL, form), Embedding(each, MODEL)) for each in items) > least


@pytest.mark.parametrize("form", FORMS)
def test_a_vector_has_the_same_bits_in_any_batch(form):
    arguments = [
        *TEXTS,
        *(f"my {word} limps" for word in ("cat", "bank", "zzz")),
        (("a", "dog"), 1),
        (("my", "car"), 0),
    ]
    export = exported(MODEL, form)[0]
    together = encoded(export, arguments * 30, threads=2)
    alone = [export.load().of_texts([each], 1)[0] for each in arguments[:1]]
    alone += [encoded(export, [each])[0] for each in arguments[1:]]
    assert all(np.array_equal(one, other) for one, other in zip(together, alone * 30, strict=True))


def test_later_layers_and_a_prompt_are_kept(tmp_path, cache):
    later = (
        modules.Pooling(16, ("cls", "max", "weightedmean"), include_prompt=False),
        modules.Dense(48, 5),
        modules.Normalize(),
    )
    folder = saved_tiny(tmp_path, *later, prompts={"query": "ask me: "})
    for text in TEXTS[:2]:
        assert Embedding(text, folder, "onnx") == pytest.approx(Embedding(text, folder), abs=1e-5)
    (export,) = cache.iterdir()
    assert os.fsencode(Path(torch.__file__).parent) not in export.read_bytes()


def test_a_model_that_cannot_be_exported_says_what_to_do(project, cache):
    folder = saved_tiny(project.folder, modules.Pooling(16), modules.LayerNorm(16))
    told = project.fail(SPEC.replace(f'"{MODEL}"', f"Path({folder.name!r})"))
    assert "cannot be exported" in told and "it has a LayerNorm module" in told and "Leave out the third" in told


def test_a_model_with_its_own_graph_needs_no_pytorch_even_to_build(project, cache, monkeypatch):
    monkeypatch.setattr(exporting, "traced", None)
    assert project.build(SPEC.replace(MODEL, WITH_GRAPH)).Whom.batch(NEW) == [*NEW.values()]
    assert cosine(Embedding(TEXTS[0], WITH_GRAPH, "int8"), Embedding(TEXTS[0], MODEL)) > 0.98


@pytest.mark.parametrize(("module", "extra"), [("tokenizers", "onnx"), ("onnx", "onnx"), ("onnxscript", "embeddings")])
def test_a_missing_library_names_its_extra(project, cache, monkeypatch, module, extra):
    monkeypatch.setattr(libraries, "is_installed", lambda name: name != module)
    told = project.fail(SPEC)
    assert f"needs the `{extra}` extra" in told and module in told.partition("pip install")[2]


def test_a_static_model_is_read_as_it_is_and_a_damaged_export_is_made_again(tmp_path, cache):
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "dogs": 1, "bark": 2}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.enable_truncation(2)
    static = modules.StaticEmbedding(tokenizer, np.eye(3, dtype=np.float32))
    SentenceTransformer(modules=[static], device="cpu").save(
        str(folder := tmp_path / "static"), create_model_card=False
    )
    assert Embedding("dogs dogs bark bark", folder, "static").tolist() == [0, 0.5, 0.5]
    assert [Embedding(t, folder, "static").tolist() for t in Sentence.of(["bark", "dogs"])] == [[0, 0, 1], [0, 1, 0]]
    export, path = exported(folder, "static")
    path.write_bytes(path.read_bytes()[:-1] + b"!")
    assert exported(folder, "static")[0] == export
    with pytest.raises(lbj.ModelError, match='Write "static" for "int8"'):
        Embedding("dogs", folder, "int8")


@pytest.fixture(scope="module")
def static():
    settings, arrays = file.unpack(exported(MODEL, "static")[1].read_bytes(), "")
    tokenizer = Tokenizer.from_str(arrays["tokenizer"].tobytes().decode())
    return StaticEncoder(settings, arrays), tokenizer, arrays


PARTS = [
    "the",
    " ",
    "Card",
    "un",
    "believ",
    "ably",
    "##",
    "zq",
    "7",
    "[SEP]",
    "[",
    "\t",
    "\x01",
    "é",
    "猫",
    "x" * 99,
    "'",
    "_",
]


@given(st.lists(st.sampled_from(PARTS) | st.text(st.characters(min_codepoint=32, max_codepoint=126), max_size=4)))
def test_a_static_vector_is_the_weighted_mean_of_the_librarys_pieces(static, parts):
    (encoder, tokenizer, arrays), text = static, "".join(parts)
    ids = tokenizer.encode(text, add_special_tokens=False).ids
    total = arrays["scales"][ids].astype(float) @ arrays["table"][ids]
    assert encoder.vector(text) == pytest.approx(total / (np.linalg.norm(total) or 1), abs=1e-5)


@pytest.mark.parametrize("form", FORMS)
def test_a_tagger_takes_tokens_vectors_under_rules(project, form):
    spec = project.build(f"""
        from lbj.data import Sentence, Token
        from lbj.text import BIO, Embedding
        python {{
            def tagged(city):
                return Sentence("form tag", [["fly", "O"], ["to", "O"], [city, "B-city"], ["today", "O"]])
        }}
        discrete Tag(Token t) <- learn {{ return t.tag }} using Embedding(t, "{MODEL}", "{form}") at (-1, 0) end
        inference Names head Sentence s {{
            subjectto {{ @BIO(Tag, s); }}
            learn from map(tagged, ["Paris", "Rome", "Berlin", "Madrid"]) with CRF() end
        }}
        discrete Name(Token t) <- Names(Tag)
    """)
    assert [each.text for each in spec.Name.spans(Sentence.of(["fly", "to", "Vienna", "today"]))] == ["Vienna"]


def test_another_form_trains_again_and_an_unknown_one_is_refused(project):
    project.build(SPEC)
    before = project.models()
    assert project.build(SPEC, "-DFORM=static").Whom.batch(NEW) == [*NEW.values()] and project.models() != before
    assert len(list((project.folder / "spec_lbj" / "encoders").iterdir())) == 1
    assert "Did you mean 'int8'" in project.fail(SPEC, "-DFORM=int")
    assert 'optionally "onnx", "int8" or "static"' in project.fail(SPEC.replace("MODEL, FORM", 'MODEL, "fast"'))


def test_a_damaged_encoder_in_a_package_is_refused(project):
    project.build(SPEC, "-DFORM=static")
    (carried,) = (project.folder / "spec_lbj" / "encoders").iterdir()
    carried.write_bytes(carried.read_bytes()[:-100])
    assert "cut short or altered" in project.python("-c", "import spec_lbj; spec_lbj.Whom('a dog')").err


APPLICATION = """
import importlib.util, json, sys
def refuse(event, arguments):
    assert not event.startswith("socket.") or event == "socket.gethostname", event
sys.addaudithook(refuse)
assert importlib.util.find_spec("torch") is None
import spec_lbj
classifiers = spec_lbj.Whom, spec_lbj.Full, spec_lbj.Quick
print(json.dumps([[each.scores(text) for text in sys.argv[1:]] for each in classifiers]))
"""


def test_a_wheel_works_with_no_pytorch_no_network_and_no_model(project, tmp_path_factory):
    SentenceTransformer(MODEL).save(str(project.folder / "encoder"), create_model_card=False)
    spec = project.build(
        SPEC
        + """
        resource FOLDER = "encoder"
        vector Meaning(str s) <- { return Embedding(s, MODEL, "onnx") }
        discrete Full(str s) <- learn { return DATA[s] } using Meaning from DATA end
        discrete Quick(str s) <- learn { return DATA[s] } using Embedding(s, FOLDER, "static") from DATA end
        """.replace("\n        ", "\n    ")
    )
    result = project.lbjc("package", "spec.lbj")
    assert (result.status, result.err) == (0, "")
    (wheel,) = (project.folder / "dist").iterdir()
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if "/resources/" in name]
    venv.create(home := tmp_path_factory.mktemp("application"))
    python, runtime = home / "bin" / "python", ["lazy_loader", "narwhals", "numpy", "regex", "safetensors"]
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "--quiet", wheel, *runtime], check=True)
    environment = {"PYTHONPATH": str(ROOT / "runtime"), "HOME": str(home)}
    texts = [*NEW, "Ünïcode, 猫 and [SEP] 🙂"]
    done = subprocess.run(
        [python, "-c", APPLICATION, *texts], env=environment, cwd=home, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for each, found in zip((spec.Whom, spec.Full, spec.Quick), json.loads(done.stdout), strict=True):
        assert found == [pytest.approx(each.scores(text), abs=1e-3) for text in texts]


@pytest.mark.parametrize("folder", sorted(Path(__file__).parents[1].glob("formats/*/exported")))
def test_a_stored_package_gives_its_answers(folder):
    package = lbj.load(folder)
    for name, answers in json.loads(folder.with_suffix(".json").read_text()).items():
        for text, probabilities in answers.items():
            assert getattr(package, name).probabilities(text) == pytest.approx(probabilities, abs=0.005)


def test_a_new_process_exports_a_model_in_a_folder(project, tmp_path):
    folder = saved_tiny(project.folder, modules.Pooling(16))
    project.write("spec.lbj", SPEC.replace(f'"{MODEL}"', f"Path({folder.name!r})"))
    environment = os.environ | {"HF_ASSETS_CACHE": str(tmp_path / "assets")}
    command = [sys.executable, "-m", "lbjc", "build", "spec.lbj"]
    subprocess.run(command, cwd=project.folder, env=environment, check=True, capture_output=True)
    assert project.load("spec_lbj").Whom.batch(["a flat tyre"]) == ["garage"]
