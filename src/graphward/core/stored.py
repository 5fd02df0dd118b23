"""Array types that pydantic can write as JSON and read back, so that fitted helpers are stored without pickle."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import PlainSerializer, PlainValidator

_AS_LISTS = PlainSerializer(np.ndarray.tolist, return_type=list)

Floats = Annotated[np.ndarray, PlainValidator(partial(np.array, dtype=np.float64)), _AS_LISTS]
Integers = Annotated[np.ndarray, PlainValidator(partial(np.array, dtype=np.int64)), _AS_LISTS]
