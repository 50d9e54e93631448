"""What is usual along a time, and the episodes of the fitted samples."""

from robust_nb.core.series.drift import Drift
from robust_nb.core.series.episodes import Episodes
from robust_nb.core.series.habits import Habits
from robust_nb.core.series.memory import Level, Memory
from robust_nb.core.series.peers import Peers
from robust_nb.storage.fields import REAL, REALS, WHOLES, Many, Record

DRIFT = Record(Drift, mean=REALS, weights=REALS, spread=REALS, freedom=REALS)
EPISODES = Record(
    Episodes,
    columns=WHOLES,
    places=REALS,
    episode=WHOLES,
    feature=WHOLES,
    kind=WHOLES,
    observed=REALS,
    expected=REALS,
    deviation=REALS,
    log_odds=REALS,
    limit=REAL,
)
_PEERS = Record(Peers, centre=REALS, offset=REALS, columns=WHOLES, weights=REALS)
_HABITS = Record(Habits, interval=REAL, peers=_PEERS, runs=REALS, peaks=REALS, swings=REALS)
_LEVEL = Record(Level, habits=Many(_HABITS), view=WHOLES)
MEMORY = Record(Memory, columns=WHOLES, keys=REALS, level=("levels", Many(_LEVEL)))
