import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import robust_nb as rn
from robust_nb.results.scree import scree_guides


def rows_with(chart, field):
    """Gather the rows of the chart's first table that has a field."""
    found = []
    json.loads(json.dumps(chart.to_dict()), object_hook=lambda o: found.append(o) or o)
    tables = [v for o in found for v in o.values() if isinstance(v, list) and v]
    return pd.DataFrame(next(t for t in tables if isinstance(t[0], dict) and field in t[0]))


def skewed():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 2)) @ rng.normal(size=(2, 8)) + 0.4 * rng.normal(size=(300, 8))
    table = pd.DataFrame(x, columns=list("abcdefgh"))
    return table.assign(b=np.exp(table.b))


@pytest.mark.parametrize("rotated", [False, True])
def test_the_biplots_arrows_are_the_loadings(rotated):
    report = rn.RobustReport(skewed(), scale=True, n_components=2)
    arrows = rows_with(report.plot.biplot(rotated=rotated), "beside").set_index("feature")
    loadings = (report.pca.rotated() if rotated else report.pca).loadings.to_pandas().T
    assert_allclose(arrows.loc[loadings.index, ["first", "second"]], loadings, atol=0.01)


def test_the_dashboards_pca_tab_shows_the_biplot():
    views = rn.RobustReport(skewed(), scale=True).dashboard()._views
    views.tab.value, views._pca_view.value = "PCA", "biplot, rotated"
    assert "Biplot, rotated by varimax" in json.dumps(views.canvas.scene)


def test_charts_name_the_bent_features():
    report = rn.RobustReport(skewed(), transform={"b": "log"})
    for name in ("pca", "biplot", "loadings", "covariance"):
        assert "On a log scale: b." in getattr(report.plot, name)().to_json()
    assert "log scale" not in report.refit(pca_space="data").plot.pca().to_json()


def test_the_noise_level_parts_the_real_components_from_the_rest():
    table = skewed()
    result = rn.RobustReport(table.assign(b=np.log(table.b)), n_components=4)._result
    (low, high), noise = scree_guides(result, 0.95)
    assert np.count_nonzero(result.pca.scree > noise) == 2
    assert_allclose(np.log(high / low), 2 * 1.96 * np.sqrt(2 / 300), rtol=0.3)


def test_a_map_marks_the_loadings_that_differ_from_zero():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 6, 10))
    x[:, :, :5] += 2 * rng.normal(size=(200, 1, 1))
    field = xr.DataArray(x, {"lat": np.arange(6.0), "lon": np.arange(10.0)}, ("time", "lat", "lon"))
    cells = rows_with(rn.RobustReport(field).plot.loadings(0), "marked")
    assert cells.marked[cells.x < 4].all()
    assert cells.marked[cells.x > 4].mean() < 0.2
    lazy = rn.RobustReport(field.chunk(time=50)).plot
    assert "Dots" not in lazy.loadings(0).to_json()
    assert "99% interval" in lazy.loadings(0, level=0.99).to_json()
