import gzip
import pickle

import pytest

import lbj
from lbj.data import read_folders


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_each_file_is_labelled_by_its_folder_in_order_of_name(tmp_path):
    files = {"spam/2": b"b \n", "spam/1.gz": gzip.compress(b"a"), "ham/work/1": b"\xef\xbb\xbfc\r\n", "loose": b""}
    litter = dict.fromkeys(["spam/.DS_Store", "ham/Thumbs.db", ".git/HEAD", "__MACOSX/a"], b"\xff")
    found = [(document.label, document.text) for document in read_folders(write(tmp_path, files | litter))]
    assert found == [("ham/work", "c\n"), (None, ""), ("spam", "a"), ("spam", "b \n")]


def test_a_document_can_be_pickled_and_is_shown_short(tmp_path):
    (copy,) = pickle.loads(pickle.dumps(list(read_folders(write(tmp_path, {"a/1": b"x" * 9000})))))
    assert (copy.text, copy.label, copy.path) == ("x" * 9000, "a", tmp_path / "a" / "1")
    assert len(repr(copy)) < 200


def test_the_file_that_cannot_be_decoded_is_named(tmp_path):
    write(tmp_path, {"a/1": b"plain", "a/2": b"caf\xe9"})
    with pytest.raises(lbj.DataError, match=r"a.2 is not utf-8-sig text.*Pass encoding="):
        list(read_folders(tmp_path))
    assert [document.text for document in read_folders(tmp_path, encoding="latin-1")] == ["plain", "café"]


@pytest.mark.parametrize(("name", "message"), [("missing", "missing cannot be read"), ("a.tar.gz", "unpack it")])
def test_the_path_must_be_a_folder(tmp_path, name, message):
    with pytest.raises(lbj.DataError, match=message):
        list(read_folders(write(tmp_path, {"a.tar.gz": b""}) / name))


@pytest.mark.parametrize(
    ("target", "message"), [(".", "link to a folder that contains it"), ("gone", "cannot be read")]
)
def test_a_bad_link_is_named(tmp_path, target, message):
    (tmp_path / "link").symlink_to(tmp_path / target)
    with pytest.raises(lbj.DataError, match=message):
        list(read_folders(tmp_path))


def test_a_new_document_makes_the_model_stale(project):
    write(project.folder, {"mail/ham/1": b"hello", "mail/spam/1": b"win"})
    spec = """
        from lbj.data import Document, read_folders
        discrete% Words(Document d) <- { senseall d.text.split() }
        discrete Kind(Document d) <- learn { return d.label } using Words from read_folders("mail") end
    """
    assert set(project.build(spec).Kind.labels) == {"ham", "spam"}
    write(project.folder, {"mail/news/1": b"today"})
    assert set(project.build(spec).Kind.labels) == {"ham", "news", "spam"}
