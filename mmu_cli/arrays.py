"""Array types. A record names a field's dimensions so: `Annotated[Floats, "run", "input"]`."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
