"""Fast registration of 2D and 3D images. docs/python.md is the guide."""

from . import _core
from ._errors import DeviceError, Error, InputError, OutputError, RegistrationError, VoxwarpWarning
from ._geometry import Geometry
from ._image import Image
from ._kinds import read_image
from ._register import Result, register
from ._summary import StageSummary, Summary
from ._transform import Transform, load_transform

__version__ = _core.version()

__all__ = [
    "DeviceError",
    "Error",
    "Geometry",
    "Image",
    "InputError",
    "OutputError",
    "RegistrationError",
    "Result",
    "StageSummary",
    "Summary",
    "Transform",
    "VoxwarpWarning",
    "load_transform",
    "read_image",
    "register",
]

# Pickles name a class by its module, and must outlive any change to the private ones.
for _name in __all__:
    globals()[_name].__module__ = __name__
