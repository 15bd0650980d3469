"""Snapshot compressive imaging: video and spectral cubes from coded snapshots."""

from sciopt.analysis.diagnosis import Diagnosis, diagnose
from sciopt.analysis.holdout import holdout_error
from sciopt.analysis.scores import Score, score
from sciopt.camera.calibration import Calibration, calibrate
from sciopt.camera.masks import make_mask
from sciopt.camera.measurement import Measurement
from sciopt.camera.operator import Operator
from sciopt.camera.spectra import resample
from sciopt.comparing.compare import compare
from sciopt.comparing.table import Comparison
from sciopt.errors import (
    DivergenceError,
    FileError,
    InputError,
    LimitError,
    MaskWarning,
    MethodError,
    SciOptError,
)
from sciopt.files.load import load
from sciopt.files.results import load_result
from sciopt.files.scenes import Scene, load_scene
from sciopt.simulation import simulate
from sciopt.solving.denoisers import register_denoiser
from sciopt.solving.driver import Step, solve
from sciopt.solving.registry import Method, methods, register
from sciopt.solving.result import Result
from sciopt.solving.streaming import stream
from sciopt.solving.tiling import Tiling
from sciopt.training import train

__all__ = [
    "Calibration",
    "Comparison",
    "Diagnosis",
    "DivergenceError",
    "FileError",
    "InputError",
    "LimitError",
    "MaskWarning",
    "Measurement",
    "Method",
    "MethodError",
    "Operator",
    "Result",
    "Scene",
    "SciOptError",
    "Score",
    "Step",
    "Tiling",
    "calibrate",
    "compare",
    "diagnose",
    "holdout_error",
    "load",
    "load_result",
    "load_scene",
    "make_mask",
    "methods",
    "register",
    "register_denoiser",
    "resample",
    "score",
    "simulate",
    "solve",
    "stream",
    "train",
]
