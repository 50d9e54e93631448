"""Why rows are rejected or spared. Each value is the phrase that a report shows."""

from enum import StrEnum


class Reason(StrEnum):
    """Why some rows are rejected."""

    GROSS = "grossly far from the rest"
    FAR = "far from the rest"
    CELL = "a cell that does not fit its row"
    RELATION = "off an exact relation that the rest obey"
    SHIFTED_GROUP = "a separate group to one side"
    WIDE_GROUP = "a group spread wider than the rest"
    TIGHT_GROUP = "a group packed far tighter than the rest"
    DIRECTION = "too far out along one direction"
    FULL_TAIL = "a tail to one side that is too full for a Gaussian"
    FULL_TAILS = "tails along one direction that are too full for a Gaussian"
    TOO_SPREAD = "too spread out for a Gaussian in several directions"
    TOO_CENTRAL = "too central for a Gaussian in several directions"
    CONTAMINANT = "a clump apart from every cluster"
    SPIKE = "a spike in a series"
    STUCK = "a stuck reading"
    SHIFT = "a feature shifted against those that it follows"
    INFINITE = "an infinite cell"
    DROPPED = "dropped on request"


# In the order of the kinds of episode.
EPISODE_REASONS = (Reason.SPIKE, Reason.STUCK, Reason.SHIFT)


class Sparing(StrEnum):
    """Why a group that stands apart is kept."""

    WEAK = "too close to the rest to be surely bad"
    MANY = "one of several groups, which suggests real subpopulations"
    LEVEL = "set apart by a level of a discrete feature"
    LARGE = "larger than max_contamination allows"
