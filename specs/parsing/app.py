"""Parses one tagged sentence. Build parsing.lbj first."""

from parsing_lbj import Arc, Parsing

from lbj.data import Sentence

tagged = "The/DET/DT old/ADJ/JJ mill/NOUN/NN will/AUX/MD close/VERB/VB in/ADP/IN May/PROPN/NNP ./PUNCT/."
sentence = Sentence("form upos xpos", [word.split("/") for word in tagged.split()])
marginals = Parsing.marginals(sentence)
for arc in Parsing.solve(sentence).chosen(Arc):
    print(f"{arc.second.form} <- {arc.first.form} ({marginals[Arc, arc][True]:.2f})")
