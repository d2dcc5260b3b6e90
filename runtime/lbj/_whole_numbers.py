"""Whole numbers that JSON or pandas has made floats of."""

# A float past this may stand for any of several ints.
LARGEST_EXACT = 2**53


class GappedInt(int):
    """A whole number that pandas held as a float, because its column has blank cells.

    Training takes it for an int. A model that has no record of its kind takes it for the float that it was.
    """

    __slots__ = ()
