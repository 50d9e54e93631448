"""The options of a fit, checked once."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from robust_nb._types import Array
from robust_nb.core.gaussian.pca import Wanted
from robust_nb.labelled import Layout
from robust_nb.labelled.sample_weights import read_weights
from robust_nb.labelled.wording import listing, quote, text
from robust_nb.results import declarations

MODELS = ("auto", "gaussian", "subgaussian", "bounded")
SPHERICAL_MODELS = ("subgaussian", "bounded")
COVARIANCE_TYPES = ("auto", "spherical", "diag", "tied", "full")
PCA_SPACES = ("judged", "data")
CELL_RULES = ("auto", "repair")
TRANSFORMS = ("auto", "log", "clr", "degrees", "radians")
# A misspelt name is compared with this many, so that the error comes at once.
_SEARCHED_NAMES = 2_000


@dataclass(frozen=True, eq=False)
class Options:
    """The arguments of `RobustReport` that decide the result, in plain form.

    `feature_weights` has one entry a feature. `sample_weight` is the name of a set-aside column, or
    has one entry a sample. `keep` and `drop` are the positions of the samples whose verdicts the
    user forced. A `random_state` of None becomes a fresh seed.
    """

    max_contamination: float = 0.25
    model: str = "auto"
    sigma: float | None = None
    n_components: Wanted = None
    n_clusters: int | Literal["auto"] | None = None
    covariance_type: str = "auto"
    transform: str | dict[str, str | None] | None = "auto"
    cells: Literal["auto", "repair", False] = "auto"
    missing_values: declarations.MissingValues = "auto"
    valid_range: declarations.ValidRange = None
    trusted: list[str] | None = None
    shrinkage: float | Literal["auto"] | None = None
    scale: bool = False
    pca_space: str = "judged"
    feature_weights: Array | None = None
    sample_weight: str | Array | None = None
    random_state: int = 0
    keep: tuple[int, ...] = ()
    drop: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        check_share("max_contamination", self.max_contamination)
        object.__setattr__(self, "max_contamination", float(self.max_contamination))
        check_choice("model", self.model, MODELS)
        check_choice("covariance_type", self.covariance_type, COVARIANCE_TYPES)
        if self.sigma is not None:
            check_positive("sigma", self.sigma)
            object.__setattr__(self, "sigma", float(self.sigma))
            if self.model not in SPHERICAL_MODELS:
                raise ValueError(
                    f"sigma={self.sigma!r} has no meaning for model={self.model!r}. "
                    'Pass model="subgaussian" or model="bounded", or leave sigma out.'
                )
        check_choice("pca_space", self.pca_space, PCA_SPACES)
        object.__setattr__(self, "n_components", _plain_components(self.n_components))
        if self.n_clusters not in (None, "auto"):
            check_whole("n_clusters", self.n_clusters, 1, ', "auto", or None for one population')
        object.__setattr__(self, "random_state", seed_of(self.random_state))
        object.__setattr__(self, "transform", _plain_transform(self.transform))
        if not (self.cells is False or (isinstance(self.cells, str) and self.cells in CELL_RULES)):
            raise ValueError(f'cells={self.cells!r} is unknown. Pass "auto", "repair" or False.')
        missing_values = declarations.plain_missing_values(self.missing_values)
        object.__setattr__(self, "missing_values", missing_values)
        object.__setattr__(self, "valid_range", declarations.plain_valid_range(self.valid_range))
        object.__setattr__(self, "trusted", declarations.plain_trusted(self.trusted))
        object.__setattr__(self, "shrinkage", _plain_shrinkage(self.shrinkage))
        if not isinstance(self.scale, bool | np.bool_):
            raise ValueError(f"scale={self.scale!r} is not a truth value. Pass True or False.")

    @property
    def judges_cells(self) -> bool:
        """Whether cells can be flagged. Models other than the default do so only when asked."""
        return self.cells == "repair" or (self.cells == "auto" and self.model == "auto")


def seed_of(random_state: Any) -> int:
    """Check a seed, or draw one for None."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    check_whole("random_state", random_state, 0, ", or None for a fresh seed")
    return int(random_state)


def weights_of(options: Options, layout: Layout) -> Array | None:
    """Give each sample's weight over the largest, or None if they have none."""
    if options.sample_weight is None:
        return None
    weights = read_weights(options.sample_weight, layout)
    return weights / weights.max()


def _plain_components(wanted: Any) -> Wanted:
    if wanted is None or (isinstance(wanted, str) and wanted == "auto"):
        return None if wanted is None else "auto"
    if isinstance(wanted, Real) and 0 < float(wanted) < 1:
        return float(wanted)
    rest = ', a share of the variance such as 0.9, "auto", or None'
    check_whole("n_components", wanted, 1, rest)
    return int(wanted)


def _plain_shrinkage(weight: Any) -> float | str | None:
    if weight is None or (isinstance(weight, str) and weight == "auto"):
        return weight
    if isinstance(weight, bool) or not (isinstance(weight, Real) and 0 <= float(weight) <= 1):
        raise ValueError(
            f'shrinkage={weight!r} is not allowed. Pass "auto", a weight from 0 to 1, or None.'
        )
    return float(weight)


def _plain_transform(transform: Any) -> str | dict[str, str | None] | None:
    named = isinstance(transform, Mapping)
    for key, name in transform.items() if named else [(None, transform)]:
        if not (name is None or (isinstance(name, str) and name in TRANSFORMS)):
            shown = f"transform[{quote(key)}]" if named else "transform"
            raise ValueError(
                f"{shown}={name!r} is unknown. Pass None or one of {list(TRANSFORMS)}, for all "
                "features or in a mapping from their names."
            )
    return {text(key): name for key, name in transform.items()} if named else transform


def asked_transforms(options: Options, layout: Layout) -> dict[int, str | None]:
    """Give the scales that the user named, by feature. A variable's name stands for its cells."""
    if not isinstance(options.transform, dict):
        named = options.transform not in ("auto", None)
        return dict.fromkeys(range(layout.n_features) if named else (), options.transform)
    named_scales = by_feature("transform", options.transform, layout)
    return {j: scale for j, scale in named_scales.items() if scale != "auto"}


def by_feature(argument: str, named: Mapping[str, Any], layout: Layout) -> dict[int, Any]:
    """Key an option by feature. What is said of one cell outranks what is said of its variable."""
    names, places = layout.feature_names(), dict[str, list[int]]()
    for j, name in enumerate(names):
        places.setdefault(name, []).append(j)
    found: dict[int, Any] = {}
    for key in sorted(named, key=lambda key: key in places):
        features = places.get(key) or _features_within(key, names) or layout.features_of(key)
        if not features:
            close = difflib.get_close_matches(key, names[:_SEARCHED_NAMES], 1)
            raise ValueError(
                f"{argument} names {quote(key)}, which is not a numeric feature. "
                + (f"Did you mean {quote(close[0])}? " if close else "")
                + f"The features are {listing(names)}."
            )
        found |= dict.fromkeys(features, named[key])
    return found


def _features_within(key: str, names: list[str]) -> list[int]:
    """Match 3 to ``feature 3`` or ``x=3``, and rain to ``rain[x=3]``."""
    return [
        j
        for j, name in enumerate(names)
        if name in (f"feature {key}", f"{name.partition('=')[0]}={key}")
        or name.startswith(f"{key}[")
    ]


def check_share(name: str, value: Any) -> None:
    """Refuse a share of bad rows outside (0, 0.5)."""
    if not (isinstance(value, Real) and 0 < float(value) < 0.5):
        raise ValueError(
            f"{name}={value!r} is not in (0, 0.5). Pass a share of the rows, such as 0.1 for 10%; "
            "from one half on, no method can tell which rows are the bad ones."
        )


def check_positive(name: str, value: Any) -> None:
    """Refuse anything but a positive, finite number."""
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise ValueError(f"{name}={value!r} is not allowed. Pass a positive, finite number.")


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    """Refuse a name that is not on the list."""
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name}={value!r} is unknown. Pass one of {list(choices)}.")


def check_whole(name: str, value: Any, least: int, rest: str) -> None:
    """Refuse anything but a whole number of at least `least`. `rest` ends the remedy."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(
            f"{name}={value!r} is not allowed. Pass a whole number of at least {least}{rest}."
        )


def revised(options: Options, layout: Layout, changes: dict[str, Any]) -> Options:
    """Change some options, given as `RobustReport` takes them."""
    known = [field.name for field in fields(Options) if field.name not in ("keep", "drop")]
    if unknown := sorted(set(changes) - set(known)):
        known += ["by", "given"]
        raise TypeError(
            f"{unknown[0]!r} is not an option that can be changed. Pass any of {known}."
        )
    if changes.get("feature_weights") is not None:
        weights = layout.flatten_features(changes["feature_weights"], "feature_weights")
        changes = changes | {"feature_weights": weights}
    if not isinstance(changes.get("sample_weight"), str | None):
        changes = changes | {"sample_weight": read_weights(changes["sample_weight"], layout)}
    if changes.get("model", options.model) not in SPHERICAL_MODELS:
        changes = {"sigma": None} | changes
    return replace(options, **changes)


def for_features(options: Options, old: Layout, new: Layout) -> Options:
    """Carry options over to other features, as when a column becomes context or ceases to be."""
    before, after = old.feature_names(), new.feature_names()
    if before == after:
        return options
    gone, left = set(before) - set(after), dict[str, Any]()
    for option in ("transform", "missing_values", "valid_range"):
        if isinstance(named := getattr(options, option), dict):
            left[option] = {name: value for name, value in named.items() if name not in gone}
    options = replace(options, **left)
    if options.feature_weights is None:
        return options
    weights = dict(zip(before, options.feature_weights, strict=True))
    return replace(options, feature_weights=np.array([weights.get(name, 1.0) for name in after]))
