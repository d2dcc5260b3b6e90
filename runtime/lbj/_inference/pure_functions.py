"""The functions that a compiled rule may call. The compiler knows them by name, and the runtime checks their values."""

_BUILTINS = "abs all any bool enumerate frozenset len list max min range reversed set sorted str sum tuple zip"
PURE_BUILTINS = tuple(_BUILTINS.split())
PURE_ITERTOOLS = ("combinations", "pairwise", "permutations", "product")
