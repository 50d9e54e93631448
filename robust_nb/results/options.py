"""The options of a fit, checked once."""

from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from robust_nb._types import Array
from robust_nb.labelled import Layout

MODELS = ("auto", "gaussian", "subgaussian", "bounded")
SPHERICAL_MODELS = ("subgaussian", "bounded")
COVARIANCE_TYPES = ("auto", "spherical", "diag", "tied", "full")


@dataclass(frozen=True, eq=False)
class Options:
    """The arguments of `RobustReport` that decide the result, in plain form.

    `feature_weights` has one entry a feature. `keep` and `drop` are the positions of the
    samples whose verdicts the user forced.
    """

    max_contamination: float = 0.25
    model: str = "auto"
    sigma: float | None = None
    n_components: int | None = None
    n_clusters: int | Literal["auto"] | None = None
    covariance_type: str = "auto"
    scale: bool = False
    feature_weights: Array | None = None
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
        if self.n_components is not None:
            check_whole("n_components", self.n_components, 1, ", or None to choose it")
        if self.n_clusters not in (None, "auto"):
            check_whole("n_clusters", self.n_clusters, 1, ', "auto", or None for one population')
        check_whole("random_state", self.random_state, 0, ", so that the fit can be repeated")
        if not isinstance(self.scale, bool | np.bool_):
            raise ValueError(f"scale={self.scale!r} is not a truth value. Pass True or False.")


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
        raise TypeError(
            f"{unknown[0]!r} is not an option that can be changed. Pass any of {known}."
        )
    if changes.get("feature_weights") is not None:
        weights = layout.flatten_features(changes["feature_weights"], "feature_weights")
        changes = changes | {"feature_weights": weights}
    if changes.get("model", options.model) not in SPHERICAL_MODELS:
        changes = {"sigma": None} | changes
    return replace(options, **changes)
