"""Routes the tickets on the command line, or two examples."""

import sys

from tickets_lbj import FinalTeam, FinalUrgency

for text in sys.argv[1:] or ["Someone has my password, no rush", "Please send a copy of the invoice"]:
    ticket = {"text": text}
    print(f"{FinalTeam(ticket):<9} {FinalUrgency(ticket):<5} {text}")
