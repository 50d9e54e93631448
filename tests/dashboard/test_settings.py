"""Saying in the Settings tab what one knows of a column."""

import numpy as np
import pandas as pd
import pytest

import robust_nb as rn
from tests.dashboard.driving import offers, parcels, run, text_of


@pytest.fixture
def board():
    return rn.RobustReport(
        parcels().assign(height=lambda t: t.height.mask(t.index == 3, 9.75))
    ).dashboard()


def test_codes_ranges_and_trust_are_set_by_column_and_are_in_the_code(board):
    controls, column = board._settings.controls, board._settings.transforms.feature
    column.label = "height"
    controls["codes"].value = "9.75, -1"
    board.wait()
    column.label = "length"
    controls["low"].value, controls["high"].value = "0", "46,5"
    board.wait()
    column.label = "mass"
    assert controls["codes"].value == controls["high"].value == ""
    controls["trusted"].value = True
    flagged = board.wait().cells.flagged.to_pandas()
    assert flagged.height[3] and flagged.length[parcels().length > 46.5].all()
    assert not flagged.mass.any()
    told = "height: missing if -1, 9.75. length: valid from 0 up to 46.5. Trusted:"
    assert told in text_of(board._settings.widget)
    assert run(board.code, board._source.data)["report"].score.equals(board.report.score)

    controls["trusted"].value = False
    board.wait()
    column.label = "height"
    controls["codes"].value = ""
    board.wait()
    assert "trusted" not in board.code and "missing_values" not in board.code


def test_an_exception_for_one_column_leaves_the_others_their_codes(board):
    controls = board._settings.controls
    controls["codes"].value = "-999"
    board.wait()
    assert "missing_values=[-999]" in board.code and controls["trusted"].disabled
    board._settings.transforms.feature.label = "mass"
    controls["codes"].value = "none"
    board.wait()
    assert "'height': [-999], 'mass': None" in board.code


@pytest.mark.parametrize(
    ("box", "typed", "message"),
    [("codes", "9,999", "space after"), ("codes", "n/a", "numbers"), ("low", "zero", "a number")],
)
def test_a_declaration_that_cannot_be_read_is_refused(board, box, typed, message):
    board._settings.controls[box].value = typed
    assert message in board._actions.alert.text and board._settings.controls[box].value == ""


@pytest.mark.filterwarnings("ignore::robust_nb.RobustWarning")
def test_each_doubtful_value_has_a_button_and_quick_presses_add_up():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        rng.normal([72, 120, 30], [12, 20, 5], (600, 3)).round(), columns=list("abc")
    )
    data.loc[:59, "a"] = data.loc[100:159, "b"] = 0
    board = rn.RobustReport(data).dashboard()
    asked = [label for label in offers(board) if label.endswith("as missing")]
    assert len(asked) == 2
    with board._lock:
        for label in asked:
            board._header.advice._handle_custom_msg({"label": label}, [])
    np.testing.assert_allclose(board.wait().mean[:2], [72, 120], atol=2)
    assert board._result.options.missing_values == {"a": [0], "b": [0]}


def test_weights_and_the_pca_are_set_from_menus_and_are_in_the_code():
    data = parcels().assign(
        count=lambda t: 1 + 3 * (t.length > 40), change=lambda t: t.index % 5 - 2
    )
    board = rn.RobustReport(data).dashboard()
    controls = board._settings.controls
    assert "change" not in dict(controls["sample_weight"].options)
    controls["sample_weight"].label = "count"
    controls["pca_space"].label = "as in the data"
    controls["n_components"].label = "enough for 95%"
    report = board.wait()
    kept = data[~report.rejected.values]
    assert report.mean.to_series().length == pytest.approx(
        np.average(kept.length, weights=kept["count"])
    )
    assert all(
        part in board.code for part in ("sample_weight='count'", "pca_space='data'", "=0.95")
    )
    assert run(board.code, data)["report"].pca.scores.equals(report.pca.scores)
    assert (controls["sample_weight"].label, controls["n_components"].value) == ("count", 0.95)
    controls["sample_weight"].label = "nothing"
    assert "count" in board.wait().mean.to_series()


def test_weights_that_were_passed_as_an_array_stay_through_a_refit():
    weights = 1.0 + np.arange(200) % 3
    board = rn.RobustReport(parcels(), sample_weight=weights).dashboard()
    board.refit(scale=True)
    board.wait()
    assert board._settings.controls["sample_weight"].label == "your array"
    names = {"data": parcels(), "sample_weight": weights}
    exec(board.code, names)
    assert names["report"].mean.equals(board.report.mean)
