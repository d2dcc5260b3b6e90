"""Labels the arguments in one parsed sentence. Build srl.lbj first."""

from corpus import Sentence
from srl_lbj import Argument

PARSED = """\
The     the     DT   (TOP(S(NP(NP*  -
clerk   clerk   NN   *)             -
who     who     WP   (SBAR(WHNP*)   -
opened  open    VBD  (S(VP*         open
the     the     DT   (NP*           -
parcel  parcel  NN   *)))))         -
sent    send    VBD  (VP*           send
a       a       DT   (NP*           -
note    note    NN   *)             -
to      to      IN   (PP*           -
the     the     DT   (NP*           -
bank    bank    NN   *)))           -
.       .       .    *))            -
"""

for predicate in Sentence(PARSED.splitlines()).predicates:
    for candidate in predicate.candidates:
        if Argument(candidate) != "none":
            print(predicate, Argument(candidate), candidate)
