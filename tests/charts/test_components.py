import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer

import robust_nb as rn
from robust_nb.results.scree import scree_bounds
from tests.charts.inputs import Drawing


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


def factors(rank, rows=300, columns=12, noise=1.0):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns))
    return signal + 0.5 * noise * rng.normal(size=(rows, columns))


def left_of_the_dashes(report):
    """Count the components that the scree plot draws before its dashed line."""
    drawing = Drawing(report.plot.scree())
    (dashes,) = (rules[0] for rules in drawing.marks("rule") if rules[0].get("strokeDash"))
    return len({dot["x"] for dot in drawing.marks("symbol")[0] if dot["x"] < dashes["x"]})


@pytest.mark.parametrize("n_components", [None, 1, 6, "auto"])
@pytest.mark.parametrize("noise", [1.0, np.geomspace(0.1, 2, 12)], ids=["equal", "unequal"])
def test_the_scree_plot_parts_the_real_components_from_the_rest(noise, n_components):
    report = rn.RobustReport(factors(3, noise=noise), n_components=n_components)
    assert left_of_the_dashes(report) == 3


@pytest.mark.parametrize(
    "options",
    [{}, {"scale": True}, {"pca_space": "data"}, {"sample_weight": 1 + np.arange(569) % 4}],
    ids=lambda options: "".join(options),
)
def test_the_scree_plot_agrees_with_the_automatic_choice(options, tmp_path):
    table = load_breast_cancer(as_frame=True).data.filter(like=" error")
    table.iloc[::9, 2] = np.nan
    report = rn.RobustReport(table, n_components=2, **options)
    report.save(tmp_path / "report.nc")
    chosen = report.refit(n_components="auto").pca.explained_variance.size
    assert left_of_the_dashes(rn.RobustReport.load(tmp_path / "report.nc")) == chosen


def test_the_scree_plot_of_a_wide_table_marks_only_a_choice_that_was_made():
    report = rn.RobustReport(factors(3, rows=40, columns=200))
    assert not any(
        rules[0].get("strokeDash") for rules in Drawing(report.plot.scree()).marks("rule")
    )
    assert left_of_the_dashes(report.refit(n_components="auto")) == 3


def test_the_scree_plots_bars_have_the_width_of_gaussian_rows():
    low, high = scree_bounds(rn.RobustReport(factors(2), n_components=4)._result, 0.95)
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
