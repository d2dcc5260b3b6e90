"""Puts the words and lemmas of UD English EWT into PropBank's files, which have none, and writes what corpus.py reads.

python join_ewt.py PROPBANK en_ewt-ud-dev.conllu dev.txt
"""

import argparse
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from lbj.data import read_conllu

SUFFIX = ".xml.gold_skel"


def documents(propbank: Path) -> Iterator[str]:
    if propbank.is_dir():
        yield from (path.read_text("utf-8") for path in propbank.rglob(f"*{SUFFIX}"))
        return
    with tarfile.open(propbank) as archive:
        yield from (archive.extractfile(each).read().decode() for each in archive if each.name.endswith(SUFFIX))


def read_skeletons(propbank: Path) -> dict[str, list[str]]:
    """Each sentence's lines, by its sent_id in UD."""
    skeletons = {}
    for document in documents(propbank):
        for block in filter(str.strip, document.split("\n\n")):
            name, number, _ = block.split(maxsplit=2)
            genre, _, file = PurePosixPath(name).parts[-3:]
            skeletons[f"{genre}-{file.removesuffix('.xml')}-{int(number) + 1:04}"] = block.strip().splitlines()
    return skeletons


def join(skeletons: dict[str, list[str]], conllu: Path, output: Path) -> int:
    """Returns how many sentences were written. Those that the two corpora cut into words differently are left out."""
    count = 0
    with output.open("w", encoding="utf-8") as file:
        for sentence in read_conllu(conllu):
            lines = skeletons.get(sentence.metadata["sent_id"], ())
            if len(lines) != len(sentence.tokens):
                continue
            for token, line in zip(sentence, lines, strict=True):
                tag, tree, _, roleset, *roles = line.split()[4:]
                form, lemma = ("_".join(text.split()) for text in (token.form, token.lemma))
                print(form, lemma, tag, tree, roleset, *roles, file=file)
            print(file=file)
            count += 1
    return count


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("propbank", type=Path, help="the folder data/google/ewt of propbank-release, or a tar of it")
    parser.add_argument("conllu", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    print(join(read_skeletons(options.propbank), options.conllu, options.output), "sentences")
