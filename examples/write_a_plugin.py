"""From a short solver to its row in the table. `plugin/` shows the same as a package."""

import argparse

from scipy.ndimage import gaussian_filter

import sciopt
from sciopt import samples
from sciopt.testing import check_solver


@sciopt.register("gap-blur", kinds={"video"})
def gap_blur(measurement, *, iterations: int = 40, width: float = 0.8):
    """GAP with a Gaussian blur."""
    cube = measurement.operator.adjoint(measurement.y)
    for _ in range(iterations):
        cube = measurement.operator.project(gaussian_filter(cube, width), measurement.y)
        yield cube


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", help="such as video/test")
scenes = parser.parse_args().folder or sciopt.simulate(samples.video(128))

check_solver("gap-blur")
table = sciopt.compare(scenes, ["gap-blur", ("gap-blur", {"width": 0.5}), "gap-tv"])
print(table)
table.save("plugin.md")
