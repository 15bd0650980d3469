"""Check and reconstruct a capture that has no truth. Without a file, a noisy one is made."""

import argparse

import sciopt
from sciopt import samples

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("capture", nargs="?", help="such as video/real/4fan14_cacti.mat")
parser.add_argument("--mask", help="if it has its own file")
parser.add_argument("--bands", type=int, help="for a spectral capture")
arguments = parser.parse_args()

if arguments.capture:
    measurement = sciopt.load(arguments.capture, arguments.mask, bands=arguments.bands)
else:
    camera = sciopt.simulate(samples.video(128, 14), frames=14, mask="sliding", photons=4000)
    # A common mistake: the mask was saved upside down.
    measurement = sciopt.Measurement(camera.y, camera.mask[::-1])

diagnosis = sciopt.diagnose(measurement)
print(diagnosis)
measurement = diagnosis.fixed or measurement
for method in ("gap-tv", "auto"):
    print(f"{method} misses hidden pixels by {sciopt.holdout_error(measurement, method):.1%}")
sciopt.solve(measurement).save("capture.mp4")
