"""The paper's study on German credit, with the public API alone.

python scripts/paper_study.py [FIGURE.png]      takes a few minutes
"""

import sys
import warnings
from importlib.resources import files

import numpy as np
from matplotlib.figure import Figure
from Orange.base import Model
from Orange.classification import SVMLearner
from Orange.data import Table
from Orange.evaluation import CA, CrossValidation
from Orange.preprocess import Continuize
from sklearn.model_selection import train_test_split

from orangecontrib.doubt import RandElimination, Result, analyze

LIMIT, KEPT, SPLITS = 10, 19, 10
# The paper gives no parameters. These grids were fixed before any count was seen.
DEGREES, COSTS = (2, 3), (0.1, 1, 10)


def svm(degree: int = 3, cost: float = 1) -> SVMLearner:
    return SVMLearner(kernel="poly", degree=degree, C=cost, coef0=1)


def tuned(training: Table) -> Model:
    sources = [svm(degree, cost) for degree in DEGREES for cost in COSTS]
    accuracy = CA(CrossValidation(k=10, random_state=0)(training, sources))
    return sources[accuracy.argmax()](training)


def draw(model: Model, test: Table, result: Result, path: str) -> None:
    """The paper's figure, for the eight most fragile rows."""
    figure = Figure((10, 6), layout="constrained")
    panels = figure.subplots(2, 4, sharex=True, sharey=True).ravel()
    steps, rows = np.arange(-LIMIT, LIMIT + 1), result.most_fragile()[:8]
    for panel, row in zip(panels, rows, strict=False):
        for place, name in enumerate(result.features):
            nudged = test[[row] * len(steps)]
            with nudged.unlocked():
                nudged.set_column(name, nudged.get_column(name) * (100 + steps) / 100)
            for label, (marker, face) in enumerate((("o", "white"), ("^", "black"))):
                at = steps[model(nudged) == label]
                answer = test.domain.class_var.values[label]
                panel.plot([place] * len(at), at, marker, color="black", mfc=face, label=answer)
        panel.axhline(0, color="black", linewidth=0.8, zorder=0)
        panel.set(title=f"Test row {row + 1}", xlim=(-0.5, len(result.features) - 0.5))
        panel.set_xticks(range(len(result.features)), result.features, rotation=30, ha="right")
        panel.set_yticks(steps[::5])
    for panel in panels[len(rows) :]:
        panel.set_visible(False)
    figure.supylabel("Change (%)")
    figure.legend(handles=panels[0].lines[:2], loc="outside upper right", ncols=2)
    figure.savefig(path, dpi=110)


def main(figure: str = "paper-study.png") -> None:
    warnings.showwarning = lambda *_, **__: None
    credit = Table(str(files("orangecontrib.doubt.tutorials") / "data/german-credit.tab"))
    ratio = [variable.name for variable in credit.domain.attributes if variable.is_continuous]
    coded = Continuize(multinomial_treatment=Continuize.Indicators)(credit)
    print(f"Dummy coding gives {len(coded.domain.attributes)} columns.", flush=True)

    # As in the paper, the elimination sees all rows, the later test rows included.
    data = RandElimination(svm(), keep=KEPT)(coded)
    survivors = [name for name in ratio if name in data.domain]
    print(f"Ratio features among the {KEPT} left: {', '.join(survivors) or 'none'}.", flush=True)
    if not survivors:
        return

    counts = []
    for seed in range(SPLITS):
        rows = train_test_split(np.arange(len(data)), test_size=0.5, random_state=seed)
        model, test = tuned(data[rows[0]]), data[rows[1]]
        result = analyze(model, test, survivors, limit=LIMIT)
        if result.doubt.any() and not any(counts):
            draw(model, test, result, figure)
        counts.append(int(result.doubt.sum()))
    print(f"Doubtful rows of 500 in {SPLITS} splits: {counts}; median {np.median(counts):g}.")
    print("The paper found 16, with credit amount and instalment rate.")


if __name__ == "__main__":
    main(*sys.argv[1:])
