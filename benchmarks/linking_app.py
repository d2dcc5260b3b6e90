"""Links records with the linker that was built in the given folder, and writes each candidate to links.csv there."""

import csv
import sys
from pathlib import Path

from harness import imported

folder = Path(sys.argv[1])
spec = imported(folder, "linking_lbj")
pairs = spec.candidates()
marginals = spec.Linking.marginals(pairs, approximate=True)
with (folder / "links.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.writer(file)
    writer.writerow(["ours", "theirs", "chosen", "probability"])
    for p in pairs:
        chosen, probability = marginals.solution[spec.Match, p], marginals[spec.Match, p][True]
        writer.writerow([p.first["id"], p.second["id"], int(chosen), probability])
