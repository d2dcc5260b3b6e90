"""Formatting that never rounds in lbjc's favour. Its accuracies and gains go `Down`, and its costs `Up`."""

import decimal


class Down(float):
    rounding = decimal.ROUND_FLOOR

    def __format__(self, spec):
        with decimal.localcontext(rounding=self.rounding):
            # Twelve digits, so that a float's own error does not turn 94.8 into 94.7.
            return format(decimal.Decimal(f"{float(self):.12g}"), spec)


class Up(Down):
    rounding = decimal.ROUND_CEILING
