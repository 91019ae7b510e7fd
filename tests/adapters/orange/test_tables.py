import numpy as np
import pytest
from Orange.data import Table

from orangecontrib.doubt import Nudge, analyze


@pytest.mark.parametrize("suffix", ["tab", "csv"])
@pytest.mark.parametrize("start", [1.7e12, 1.7e15, 0.1])
def test_tipping_points_flip_as_shown_and_as_saved(start, suffix, tmp_path):
    scale = max(start * 1e-9, 1e-12)
    x = start + scale * np.random.default_rng(0).random((100, 1))

    def model(x):
        return x[:, 0] > start + scale / 2.01

    result = analyze(model, x, {0: Nudge(tolerance=scale / 4)})
    table, path = result.to_table()[result.doubt], str(tmp_path / f"doubt.{suffix}")
    table.save(path)
    for name in ("Tipping point", "Flip to"):
        shown = np.array([float(str(row[name])) for row in table])
        for values in (shown, Table(path).get_column(name)):
            assert len(values) and (model(values[:, None]) != model(x[result.doubt])).all()
