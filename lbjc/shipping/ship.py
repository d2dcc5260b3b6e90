"""From a built package to a wheel that has been tried."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from lbj._tools import Declaration, LearnedCore, record, write_atomically
from lbjc.builder.tracking.planning import changes_in_words
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.diagnostic import Diagnostic, Failure
from lbjc.inspection.built import Built
from lbjc.shipping import wheels
from lbjc.shipping.contents import gather, refusal
from lbjc.shipping.listing import Listing
from lbjc.shipping.trial import tried

# The runtime imports these only for the specs that need them.
_OPTIONAL = frozenset({"rapidfuzz", "sklearn", "skops", "torch"})
_SELF_CONTAINED = (
    "declare each file that predictions read as a `resource`, read training data only in clauses, "
    "and import your modules with `import` statements"
)


@record
class Shipped:
    wheel: Path
    requirements: wheels.Requirements
    listing: Listing
    # The declarations that were seen to answer from it as they do from the built package.
    checked: Sequence[str]


def ship(
    built: Built,
    folder: Path,
    version: str,
    warn: Callable[[Diagnostic], None],
    *,
    keep: Collection[str],
    feature_names: bool,
) -> Shipped:
    # The user's modules are copied as they are now, so they must be those that the models were trained with.
    if changes := changes_in_words(key for key in built.changed if key.endswith((".py", ".lbj"))):
        raise refusal(built, f"{changes} since the build", f"run `lbjc build {built.source.path}`")
    with built.reported():
        contents = gather(built, keep, feature_names=feature_names)
    place, wheel = built.source.whole_file, folder / wheels.file_name(contents.name, version)
    with tempfile.TemporaryDirectory() as scratch:
        result = tried(built, contents, Path(scratch))
    omissions = [f"left out, unless --keep names them, are these {each}" for each in contents.listing.omissions()]
    if result.failure:
        doing, error, *notes = result.failure
        raise refusal(
            built, f"away from this project it fails while {doing}: {error}", _SELF_CONTAINED, *notes, *omissions
        )
    if result.different:
        reason = f"away from this project, {', '.join(result.different)} gave other answers than here"
        raise refusal(built, reason, _SELF_CONTAINED, *omissions)
    if result.unsteady:
        warn(Problem.ANSWERS_DIFFER.at(place, names=", ".join(result.unsteady)))
    if untrained := [name for name, each in built.declarations.items() if _is_untrained(each)]:
        warn(Problem.SHIPPED_UNTRAINED.at(place, names=", ".join(untrained)))
    optional = _OPTIONAL.intersection(result.modules)
    encoders = ["huggingface_hub", "sentence_transformers"] * any(each.encoders for each in contents.packages)
    needed = [*contents.libraries, *(optional - {"sklearn", "torch"} if encoders else optional), *encoders]
    forms = {form for each in contents.packages for _, form, _, _ in each.exports.values()}
    needed += ["tokenizers"] * bool(forms) + ["onnxruntime"] * bool(forms - {"static"})
    requirements = wheels.requirements(needed, stores_estimators="skops" in optional)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(wheel, wheels.packed(contents.name, version, contents.files, requirements.public))
    except OSError as error:
        hint = "give --to a folder that you may write to"
        raise Failure(Problem.UNWRITABLE_OUTPUT.at(place, path=wheel, reason=error.strerror, hint=hint)) from None
    return Shipped(wheel, requirements, contents.listing, result.same)


def _is_untrained(declared: Declaration) -> bool:
    if not isinstance(declared, LearnedCore) or declared.clauses.train_on or declared.labeler is None:
        return False
    return declared.trainer() is None
