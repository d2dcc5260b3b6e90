"""Prints each link between the two catalogues, with its probability."""

from linker_lbj import Linking, Match, candidates

marginals = Linking.marginals(candidates(), approximate=True)
for p in marginals.solution.chosen(Match):
    print(p.first["name"], p.second["name"], marginals[Match, p][True])
