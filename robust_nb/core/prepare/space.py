"""The spaces in which estimates are made: the linear one, and the judged one.

In the judged space a bent column stays bent, scaled so that its slope at the median is 1. Unlike
the working space it keeps the cells on heaps, and the ratios of the columns' units.
"""

from dataclasses import dataclass, replace

import numpy as np

from robust_nb._types import Array
from robust_nb.core.prepare.preparation import Preparation, Prepared
from robust_nb.core.prepare.scaling import Scaler
from robust_nb.core.prepare.transforms import Transforms
from robust_nb.core.robust_scale import sorted_columns, sorted_quantiles

# A scale is fitted without its column's heap, and a logarithm would put a heap of zeros ten
# deviations from the rest. So there it runs straight among this lowest share of the readings.
_STRAIGHT_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Space:
    """Bend the used columns, take off their bent baseline if there is one, and standardise.

    `slope` is the size of a bent unit in the data's units, and 1 for the other columns and for
    log-ratios.
    """

    transforms: Transforms
    scaler: Scaler
    slope: Array

    @classmethod
    def linear(cls, preparation: Preparation) -> "Space":
        """Give the space of `Prepared.linear`."""
        width = len(preparation.used)
        return cls(Transforms.none(width), preparation.linear, np.ones(width))

    @classmethod
    def judged(cls, preparation: Preparation, rows: Prepared) -> "Space | None":
        """Fit the judged space to a sample. It is None where it would be the linear one."""
        transforms, bent = preparation.transforms, preparation.transforms.bent
        if not len(bent):
            return None
        offsets = preparation.heaps.blank(rows.values)[:, bent] - transforms.origin[bent]
        middle = np.nan_to_num(sorted_quantiles(sorted_columns(offsets), [0.5])[0])
        low = sorted_quantiles(sorted_columns(np.abs(offsets)), [_STRAIGHT_SHARE])[0]
        width, slope = transforms.width.copy(), np.ones(len(transforms.width))
        parts = preparation.composition.parts if preparation.composition else bent[:0]
        heaped = np.isin(bent, np.setdiff1d(preparation.heaps.columns, parts))
        width[bent] = np.fmax(width[bent], low * heaped)
        slope[bent] = np.hypot(middle, width[bent])
        slope[parts] = 1
        space = cls(replace(transforms, width=width), preparation.linear, slope)
        own = Scaler.fit(sorted_columns(space._bend(preparation, rows)[:, bent]))
        center, scale = preparation.linear.center.copy(), preparation.linear.scale.copy()
        center[bent], scale[bent] = own.center, own.scale
        return replace(space, scaler=Scaler(center, scale))

    @property
    def is_bent(self) -> bool:
        """Whether it differs from the linear space."""
        return bool(len(self.transforms.bent))

    @property
    def scale(self) -> Array:
        """The size of each column's standard unit, in the data's units."""
        return self.scaler.scale * self.slope

    def rows(self, preparation: Preparation, rows: Prepared) -> Array:
        """Give prepared rows in this space, with the gaps that they have in the linear one."""
        return self.scaler(self._bend(preparation, rows)) if self.is_bent else rows.linear

    def _bend(self, preparation: Preparation, rows: Prepared) -> Array:
        values = np.where(np.isnan(rows.linear), np.nan, rows.values)
        if composition := preparation.composition:
            values = preparation.levelled(values, composition.sizes(values, dither=False))
        bent = self.transforms(values)
        if preparation.baseline:
            with np.errstate(over="ignore", invalid="ignore"):
                bent -= self.transforms(preparation.usual(rows.context, rows.centre))
        if composition:
            # A gap is taken to be as usual, since the mean of the others would be off by its level.
            usual = np.zeros(bent.shape[1]) if preparation.baseline else preparation.working.center
            parts = bent[:, composition.parts]
            excess = np.where(np.isfinite(parts), parts - usual[composition.parts], np.nan)
            seen = np.maximum(np.count_nonzero(~np.isnan(excess), axis=1), 1)
            bent[:, composition.parts] = parts - (np.nansum(excess, axis=1) / seen)[:, None]
        return bent

    def restore(self, preparation: Preparation, rows: Array) -> Array:
        """Take rows to the data's units. Under a baseline they stay residuals, and stay bent."""
        bent = self.scaler.restore(rows)
        if preparation.baseline:
            return bent * self.slope
        values, composition = self.transforms.restore(bent), preparation.composition
        return composition.closed(values) if composition and self.is_bent else values

    def log_slopes(self, rows: Prepared) -> Array:
        """Give the log of the map's derivative at each cell."""
        slopes, bent = np.tile(self.scaler.scale, (len(rows), 1)), self.transforms.bent
        offsets = rows.values[:, bent] - self.transforms.origin[bent]
        slopes[:, bent] *= np.hypot(offsets, self.transforms.width[bent])
        return -np.log(slopes)
