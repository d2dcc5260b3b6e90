"""Exact inference by eliminating variables one by one, as Viterbi's algorithm does on a chain."""
