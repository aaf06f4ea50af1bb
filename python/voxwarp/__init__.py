"""Fast registration of 2D and 3D images. docs/python.md is the guide."""

from . import _core
from ._ants import AntsMetric, AntsStage
from ._apply import apply_transforms, score_labels
from ._errors import DeviceError, Error, InputError, OutputError, RegistrationError, VoxwarpWarning
from ._geometry import Geometry
from ._image import Image
from ._kinds import read_image
from ._method import DenseStage
from ._register import register
from ._result import DryRun, Operation, Result, SeriesResult
from ._series import register_series
from ._summary import StageSummary, Summary
from ._template import Subject, TemplateResult, build_template
from ._transform import Transform, load_transform

__version__ = _core.version()

__all__ = [
    "AntsMetric",
    "AntsStage",
    "DenseStage",
    "DeviceError",
    "DryRun",
    "Error",
    "Geometry",
    "Image",
    "InputError",
    "Operation",
    "OutputError",
    "RegistrationError",
    "Result",
    "SeriesResult",
    "StageSummary",
    "Subject",
    "Summary",
    "TemplateResult",
    "Transform",
    "VoxwarpWarning",
    "apply_transforms",
    "build_template",
    "load_transform",
    "read_image",
    "register",
    "register_series",
    "score_labels",
]

# Pickles name a class by its module, and must outlive any change to the private ones.
for _name in __all__:
    globals()[_name].__module__ = __name__
