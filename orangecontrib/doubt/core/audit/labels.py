"""Refuses true labels that are spelt otherwise than the model's classes.

The adapters call `check_labels` before an audit. Every such label would count as an error, so the
error rates would be wrong without a sign of it.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ..features.misread import lookalikes
from ..util.errors import DoubtError
from ..util.words import listing
from .rates import FEWEST_ROWS

#: Files often hold these in place of a missing label.
_PLACEHOLDERS = {"", "?"}
#: A class is common if the model gives it to this share of the rows, or to `FEWEST_ROWS` rows.
_COMMON_SHARE = 0.1


def check_labels(
    actual: Sequence[Any], predicted: Sequence[Any], classes: Iterable[Any], cure: str
) -> None:
    """Raise a `DoubtError` if the labels and the predictions name the classes differently.

    `actual` and `predicted` have a value for each labelled row. `classes` are those that the model
    is known to have. A label outside them is not wrong in itself, since a model may never give a
    rare class. It is refused only if there is a further sign of a mismatch. `cure` ends
    the message.
    """
    labels, n_given = dict.fromkeys(actual), Counter(predicted)
    known = dict.fromkeys(classes)
    if not (unknown := [label for label in labels if label not in known]):
        return
    # A text among numbers is misspelt too, and so is a number among texts.
    kinds = {isinstance(name, str) for name in known}
    is_misspelt = any(
        isinstance(label, str) not in kinds or _is_misspelt(label, known) for label in unknown
    )
    # With 0 and 1 against 1 and 2, say, the model often gives a class that no row has.
    common = min(FEWEST_ROWS, _COMMON_SHARE * len(predicted))
    never_right = [count for name, count in n_given.items() if name not in labels]
    is_renamed = bool(never_right) and (max(never_right) >= common or len(labels) == 2)
    if is_misspelt or is_renamed or len(unknown) == len(labels):
        raise DoubtError(
            f"The target has {_described(unknown)}, but the model gives {_described(known)}. "
            + cure
        )


def _is_misspelt(label: Any, classes: Iterable[Any]) -> bool:
    """Tell whether a label stands for a missing one, or is a class in another case or spacing."""
    text = str(label)
    return text.strip() in _PLACEHOLDERS or any(lookalikes([text, str(name)]) for name in classes)


def _described(labels: Iterable[Any]) -> str:
    """List labels so that the text "1" can be told from the number 1."""
    labels = list(labels)
    is_text = all(isinstance(label, str) for label in labels)
    return f"the text {listing(labels)}" if is_text else listing(labels).replace("'", "")
