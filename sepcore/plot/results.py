"""What the pictures read of a `sepcore.Separation`, which imports them in order to show itself."""

from typing import Protocol, runtime_checkable

import numpy as np

from sepcore.settings import Settings
from sepcore.stft import Transform


@runtime_checkable
class Separation(Protocol):
    @property
    def stems(self) -> np.ndarray: ...
    @property
    def rate(self) -> int: ...
    @property
    def names(self) -> tuple[str, ...]: ...
    @property
    def settings(self) -> Settings: ...
    @property
    def transform(self) -> Transform: ...
    @property
    def masks(self) -> np.ndarray: ...
    @property
    def reads_true_sources(self) -> bool: ...
