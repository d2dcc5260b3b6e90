"""Clusters the mentions of one story in four ways. Build coref.lbj first."""

from pathlib import Path

from coref_lbj import BestLink, Informed, InformedLinks, Joint, Link, Same
from corpus import read_document

story = read_document(Path(__file__).parent / "data" / "farm")
for inference, linker in ((BestLink, Link), (Joint, Link), (Informed, Same), (InformedLinks, Link)):
    print(f"{inference.name}: {inference.solve(story).clusters(linker)}")
