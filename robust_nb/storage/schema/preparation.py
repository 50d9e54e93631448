"""The map from the user's columns to the working space, and the samples' context."""

from robust_nb.core.prepare.baseline import Baseline, Curve, Effect, Groups, Term
from robust_nb.core.prepare.baseline.shares import Shares
from robust_nb.core.prepare.composition import Composition
from robust_nb.core.prepare.declared import NOTHING_DECLARED, Declared, Ranges
from robust_nb.core.prepare.preparation import Preparation
from robust_nb.core.prepare.repeats import NO_REPEATS, Repeats
from robust_nb.core.prepare.scaling import Scaler
from robust_nb.core.prepare.space import Space
from robust_nb.core.prepare.transforms import Transforms
from robust_nb.labelled.context import Context, Covariate
from robust_nb.storage.fields import (
    REAL,
    REALS,
    TEXT,
    TRUTH,
    WHOLE,
    WHOLES,
    Many,
    Record,
    added,
    optional,
)

_COVARIATE = Record(
    Covariate,
    name=TEXT,
    kind=TEXT,
    named=TRUTH,
    level=("levels", Many(TEXT)),
    calendar=TEXT,
    zone=TEXT,
)
_TERM = Record(
    Term,
    groups=Record(Groups, columns=WHOLES, moduli=WHOLES, keys=WHOLES),
    curve=("curves", Many(Record(Curve, column=WHOLE, knots=REALS, period=REAL, closed=TRUTH))),
)
_EFFECTS = Many(Record(Effect, term=_TERM, coefficients=REALS, variances=REALS))
_BASELINE = Record(
    Baseline,
    origin=REALS,
    unit=REALS,
    floor=REALS,
    centre=_EFFECTS,
    log_spread=_EFFECTS,
    time=("times", Many(WHOLE)),
)
CONTEXT = Record(Context, covariate=("covariates", Many(_COVARIATE)), values=REALS)

_SCALING = Record(Scaler, center=REALS, scale=REALS)
REPEATS = Record(Repeats, columns=WHOLES, values=REALS)
_DECLARED = Record(
    Declared,
    missing=REPEATS,
    ranges=Record(Ranges, columns=WHOLES, low=REALS, high=REALS),
    trusted=WHOLES,
)
_TRANSFORMS = Record(Transforms, origin=REALS, width=REALS, turn=REALS, start=REALS)
SPACE = Record(Space, transform=("transforms", _TRANSFORMS), scaler=_SCALING, slope=REALS)
PREPARATION = Record(
    Preparation,
    width=WHOLE,
    used=WHOLES,
    declared=added(_DECLARED, NOTHING_DECLARED),
    codes=REPEATS,
    doubtful=added(REPEATS, NO_REPEATS),
    heaps=REPEATS,
    transform=("transforms", _TRANSFORMS),
    baseline=optional(_BASELINE),
    heap_shares=optional(Record(Shares, effect=("effects", _EFFECTS), least=REALS)),
    composition=optional(Record(Composition, parts=WHOLES, center=REALS, spread=REALS, total=REAL)),
    linear=_SCALING,
    working=_SCALING,
)
