"""The kinds of array that the statistics compute on."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]
Mask = NDArray[np.bool_]
Codes = NDArray[np.intp]
"""Numbers from 0 that name rows, groups or categories."""
