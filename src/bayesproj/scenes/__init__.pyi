# The public names. `__init__.py` reads this list, and imports each name on first use.

from .assessment.accuracy import Area as Area
from .assessment.accuracy import Assessment as Assessment
from .assessment.accuracy import assess as assess
from .assessment.change import Change as Change
from .assessment.change import change as change
from .assessment.sampling import SamplePoints as SamplePoints
from .assessment.sampling import sample as sample
from .labels.extracts import write_extract as write_extract
from .labels.opening import fit as fit
from .labels.opening import training_pixels as training_pixels
from .labels.training import TrainingPixels as TrainingPixels
from .mapping.maps import MapCounts as MapCounts
from .mapping.maps import QuickLook as QuickLook
from .mapping.maps import predict as predict
from .mapping.maps import quick_look as quick_look
from .mapping.maps import transform as transform
from .mapping.maps import write_axes as write_axes
from .mapping.maps import write_map as write_map
from .reading.opening import open_scene as open_scene
from .reading.overview import Overview as Overview
from .reading.overview import overview as overview
from .reading.scene import Scene as Scene
