from . import baselines as baselines
from . import datasets as datasets
from . import estimators as estimators
from . import mixtures as mixtures
from ._support import RobustWarning as RobustWarning
from .charts.picture import pictured as pictured
from .charts.plots import Plots as Plots
from .comparison import Comparison as Comparison
from .comparison import compare as compare
from .core.progress import Progress as Progress
from .dashboard import Dashboard as Dashboard
from .filters import CovarianceResult as CovarianceResult
from .filters import FilterResult as FilterResult
from .filters import MeanResult as MeanResult
from .filters import filter_covariance as filter_covariance
from .filters import filter_mean as filter_mean
from .filters import naive_prune as naive_prune
from .report import RobustReport as RobustReport
from .results.pca import PcaResult as PcaResult
from .results.views import MixtureResult as MixtureResult

__version__: str
