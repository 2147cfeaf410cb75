"""Names for the array types, and the bundle in which arrays are sent and stored."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Texts: TypeAlias = NDArray[np.str_]
Octets: TypeAlias = NDArray[np.uint8]

Bundle: TypeAlias = dict[str, Array]
"""Named arrays of booleans, numbers or text. A single value is an array of no dimensions."""


def octets(data: bytes) -> Octets:
    return np.frombuffer(data, np.uint8)


def prefixed(prefix: str, bundle: Bundle) -> Bundle:
    return {f"{prefix}.{key}": value for key, value in bundle.items()}


def under(prefix: str, bundle: Bundle) -> Bundle:
    start = f"{prefix}."
    return {key.removeprefix(start): v for key, v in bundle.items() if key.startswith(start)}
