"""Cuts one sentence into phrases. Build chunking.lbj first."""

from chunking_lbj import Chunk

from lbj.data import Sentence

tagged = "The/DT old/JJ mill/NN will/MD close/VB in/IN May/NNP ./."
for token in Sentence("form pos", [word.split("/") for word in tagged.split()]):
    print(token.form, Chunk(token))
