"""The background work that What If starts whenever the case, an edit or an option changes.

A *case* is the row that the user is looking at, and a *way* is a set of changes after which the
model gives it the wanted class.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from Orange.data import Table

from ...core.util.arrays import Array
from ...core.util.errors import DoubtError
from ...core.util.progress import Progress
from .adviser import Adviser
from .case_words import effect_words
from .simulator import MAX_FEATURES, EditableFeature, Simulator, editable_features


class CaseJob(NamedTuple):
    """A snapshot of the widget's state, so that the worker thread never reads the widget."""

    adviser: Adviser
    #: The case's position among the judged rows.
    position: int
    edits: dict[str, float]
    #: Whether the edits go to the model that was fitted on all the data, and not to the fold's.
    asks_final: bool
    #: The editable features, or None if no earlier job has found them.
    features: list[EditableFeature] | None
    #: The positions of the cases for the Ways output, or None if that is not needed.
    listed: Array | None

    def run(self, progress: Progress, show: Callable[[tuple[Any, ...]], None]) -> Table | None:
        """Work from the quickest result to the slowest, and return the Ways table if it is needed.

        Each earlier result goes to `show` as soon as it is known, in a tuple that starts with the
        name of its stage. The case can still be edited if the search for ways fails, so a failure
        is shown as a stage too, and not raised.
        """

        def tick(_: float) -> None:
            """Give the job a chance to be cancelled, without reporting any progress."""
            progress(0)  # This allows a cancel. Only the Ways table moves the progress bar.

        adviser, position, model = self.adviser, self.position, self.adviser.model
        result = model.run.result
        simulator = Simulator(result, position, model.adapter(tick) if self.asks_final else None)
        features = editable_features(result, tick) if self.features is None else self.features
        answer = simulator.answer(self.edits, tick)
        show(("answer", answer, features))
        tracks = simulator.tracks(self.edits, features[:MAX_FEATURES], answer, tick)
        show(("tracks", answer, tracks, effect_words(model.analysis, model.run, answer, tracks)))
        with suppress(DoubtError):  # The full search will raise it again.
            show(("advice", adviser.case(position, tick, preview=True)))
        if answer.result.plan.sized:
            show(("chance", answer.result.chances(progress=tick)[0]))
        try:
            show(("advice", adviser.case(position, tick, preview=False)))
            return None if self.listed is None else adviser.table(self.listed, progress)
        except DoubtError as error:
            show(("no advice", str(error)))
            return None
