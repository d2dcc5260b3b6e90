"""Prints the three best placements. Build set_cover.lbj first."""

from set_cover_lbj import CITY, Placement, read_city

for solution in Placement.best(read_city(CITY), 3):
    print("stations in", sorted(district for (_, district), chosen in solution.items() if chosen))
