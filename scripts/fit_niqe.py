"""Fit the shipped NIQE model on a folder of spectral training scenes."""

import json
import sys
from pathlib import Path

from sciopt.analysis.niqe import OUR_MODEL, fit_niqe
from sciopt.files.scenes import entries, load_scene

cubes = (load_scene(path).cube for path in entries(Path(sys.argv[1])))
model = fit_niqe(cube[..., band] / cube.max() for cube in cubes for band in (8, 16, 24))
OUR_MODEL.write_text(
    json.dumps({name: part.round(7).tolist() for name, part in vars(model).items()})
)
