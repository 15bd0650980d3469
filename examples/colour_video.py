"""Colour video through a Bayer sensor, from a clip or from a built-in scene."""

import argparse

import sciopt
from sciopt import samples

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("clip", nargs="?", help="a video file, or a folder of RGB frames")
clip = parser.parse_args().clip

measurement = sciopt.simulate(clip or samples.video(128, colour=True), frames=8, bayer="RGGB")
result = sciopt.solve(measurement)
print(result, sciopt.score(result, measurement))
result.save("colour.mp4")
