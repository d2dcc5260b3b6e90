"""Public corpora, read with their published counts."""

import tarfile
from collections import Counter

import pytest

import lbj
from lbj.data import read_arff, read_columns, read_conllu, read_csv, read_folders, read_json, read_libsvm, tokens


def count(records):
    return sum(1 for _ in records)


def sizes(sentences):
    lengths = [len(sentence) for sentence in sentences]
    return len(lengths), sum(lengths)


def unpacked(archive, folder):
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    return folder


def test_tables(corpora):
    assert count(read_csv(corpora / "banking77/train.csv")) == 10_003
    assert sum(count(read_csv(path)) for path in (corpora / "hwu64/trainset").iterdir()) == 9960
    assert count(row.number("fixed acidity") for row in read_csv(corpora / "wine-quality/winequality-red.csv")) == 1599
    houses = read_csv(corpora / "housing/train.txt", " ", list("abcdefghijklmn"))
    assert count(row.number("n") for row in houses) == 400
    messages = read_csv(corpora / "sms-spam/SMSSpamCollection", columns="label text", quotes=False)
    assert Counter(row["label"] for row in messages) == {"ham": 4827, "spam": 747}


def test_literal_quotes_do_not_swallow_rows(corpora):
    with pytest.raises(lbj.DataError, match="pass quotes=False"):
        list(read_csv(corpora / "sms-spam/SMSSpamCollection", columns="label text"))


def test_tagged_sentences(corpora):
    assert sizes(read_conllu(corpora / "ud-ewt/en_ewt-ud-test.conllu.gz")) == (2077, 25_094)
    assert sizes(read_columns(corpora / "conll2000/test.txt", "form pos chunk")) == (2012, 47_377)


@pytest.mark.parametrize(("split", "counts"), [("dev", (2002, 25_148, 4977)), ("test", (2077, 25_096, 4799))])
def test_universal_propositions(corpora, split, counts):
    sentences = list(read_conllu(corpora / f"up-ewt/en_ewt-up-{split}.conllu.gz", extra="roleset *roles"))
    assert (*sizes(sentences), sum(len(sentence[0].roles) for sentence in sentences)) == counts


def test_propbank(corpora, tmp_path):
    files = unpacked(corpora / "propbank-ewt/ewt-gold_skel.tar.gz", tmp_path).rglob("*.gold_skel")
    columns = "document part id form pos parse lemma roleset *roles"
    predicates = [len(sentence[0].roles) for file in files for sentence in read_columns(file, columns)]
    assert (len(predicates), sum(predicates)) == (16_579, 40_486 + 4977 + 4799)


def test_litbank(corpora, tmp_path):
    files = unpacked(corpora / "litbank/coref.tar.gz", tmp_path).rglob("*.conll")
    columns = "document part id form *unused coref"
    sentences = [sentence for file in files for sentence in read_columns(file, columns, delimiter="\t")]
    assert sum("newdoc" in sentence.metadata for sentence in sentences) == 100
    assert (sizes(sentences)[1], sum(token.coref.count("(") for token in tokens(sentences))) == (210_532, 29_103)


def test_entities_and_relations(corpora):
    blocks = list(read_columns(corpora / "conll04/conll04.corp.gz", "first second third *rest", delimiter="\t"))
    assert count(block for block in blocks if block[0].rest) == 5516
    assert sizes(block for block in blocks if not block[0].rest) == (1441, 2048)


def test_json(corpora):
    assert count(read_json(corpora / "conll04/json/conll04_train.json")) == 922
    assert sum(count(read_json(path)) for path in (corpora / "nlupp/banking").glob("fold*.json")) == 2071
    clinc = corpora / "clinc150/data_full.json.gz"
    assert [count(read_json(clinc, key)) for key in ("train", "val", "oos_test")] == [15_000, 3000, 1000]


def test_newsgroups(corpora, tmp_path):
    news = unpacked(corpora / "20news/20news.tar.gz", tmp_path) / "20news"
    labels = Counter(document.label for document in read_folders(news / "train", encoding="latin-1"))
    assert (labels.total(), len(labels)) == (1675, 20)
    assert count(read_folders(news / "test", errors="replace")) == 2000
    assert [document.label for document in read_folders(news / "unlabeled")] == [None] * 4


def test_examples(corpora):
    assert Counter(example.label for example in read_libsvm(corpora / "libsvm/heart_scale")) == {1: 120, -1: 150}
    assert Counter(example.label for example in read_arff(corpora / "arff/credit.g.arff")) == {"good": 700, "bad": 300}
    missing = [list(example.features.values()).count(None) for example in read_arff(corpora / "arff/vote.arff")]
    assert (len(missing), sum(missing)) == (435, 392)


@pytest.mark.parametrize(
    ("read", "name", "kind", "least"),
    [
        ("read_libsvm", "libsvm/heart_scale", "real%", 0.8),
        ("read_arff", "arff/iris.arff", "real%", 0.9),
        ("read_arff", "arff/vote.arff", "mixed%", 0.9),
        ("read_arff", "arff/credit.g.arff", "mixed%", 0.72),
    ],
)
def test_examples_train_a_classifier_as_they_are(project, corpora, read, name, kind, least):
    project.build(f"""
        from lbj.data import Example, {read}
        param DATA = {str(corpora / name)!r}
        {kind} Given(Example x) cached <- {{ senseall x.features }}
        discrete Label(Example x) <- {{ return x.label }}
        discrete Class(Example x) <-
            learn Label using Given from {read}(DATA) with LogisticRegression() testFrom {read}(DATA) end
    """)
    assert project.metrics["Class"]["accuracy"] > least
