"""From extracted examples to models and held-out scores, on any machine. Nothing here knows a spec."""
