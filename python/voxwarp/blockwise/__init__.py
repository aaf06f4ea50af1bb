"""Registration and warping of OME-Zarr images that do not fit in memory. docs/scaling.md is the guide."""

from .._cluster import ClusterOptions
from ._field import StoredTransform
from ._register import register
from ._warp import warp

__all__ = ["ClusterOptions", "StoredTransform", "register", "warp"]
StoredTransform.__module__ = __name__
