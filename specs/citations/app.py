"""Cuts one reference into fields. Build citations.lbj first."""

from itertools import groupby

from citations_lbj import FieldOf

from lbj.data import Sentence

text = "C. Cortes and V. Vapnik. Support-vector networks. Machine Learning, 20(3), pp. 273-297, 1995."
for field, tokens in groupby(Sentence.of(text.split()), FieldOf):
    print(f"{field}: {' '.join(token.form for token in tokens)}")
