"""Clusters the mentions of one story in four ways. Build coref.lbj first."""

from pathlib import Path

from coref_lbj import BestLink, Informed, InformedLinks, Joint, Link, Same
from corpus import read_document

story = read_document(Path(__file__).parent / "data" / "farm")
for inference, linker in ((BestLink, Link), (Joint, Link), (Informed, Same), (InformedLinks, Link)):
    links = [pair for (classifier, pair), value in inference.solve(story).items() if classifier is linker and value]
    print(f"{inference.name}: {story.clusters(links)}")
