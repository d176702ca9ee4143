import numpy as np
from numpy.typing import NDArray

from pyshap._forest import Forest

def probe_rows(forest: Forest) -> NDArray[np.float64]: ...
