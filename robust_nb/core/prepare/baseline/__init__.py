"""What is ordinary for a row's context: a robust centre and spread for each of its cells."""

from robust_nb.core.prepare.baseline.fit import fit_baseline
from robust_nb.core.prepare.baseline.model import Baseline, Effect
from robust_nb.core.prepare.baseline.terms import Curve, Groups, Term

__all__ = ["Baseline", "Curve", "Effect", "Groups", "Term", "fit_baseline"]
