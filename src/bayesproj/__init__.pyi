# The public names. `__init__.py` reads this list, and imports each name on first use.

from .criteria.error import BayesError as BayesError
from .criteria.error import CoincidingClassesError as CoincidingClassesError
from .criteria.error import bayes_confusion as bayes_confusion
from .criteria.error import bayes_error as bayes_error
from .criteria.error import bayes_error_gradient as bayes_error_gradient
from .criteria.error import bhattacharyya_bound as bhattacharyya_bound
from .diagnostics.separability import separability as separability
from .estimators.one_class import BayesOneClass as BayesOneClass
from .estimators.projection import BayesClassifier as BayesClassifier
from .estimators.projection import BayesProjection as BayesProjection
from .estimators.selector import BayesSelector as BayesSelector
from .gaussians.classes import GaussianClasses as GaussianClasses
from .model.file import load as load
from .model.fitted import FittedModel as FittedModel
from .model.unlike import UnlikeWarning as UnlikeWarning
from .search.best import Projection as Projection
from .search.best import best_projection as best_projection
from .search.perturbation import perturbation_projection as perturbation_projection
from .search.perturbation import transition as transition
from .statistics.moments import ClassStatistics as ClassStatistics

__version__: str
