"""Compare the video baselines on a folder of captures, or on a built-in scene."""

import argparse

import sciopt
from sciopt import samples

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", help="such as video/test")
folder = parser.parse_args().folder

methods = ["gap-tv", "tnn-admm", "admm-net", "unfold-net", "desci"]
table = sciopt.compare(folder or sciopt.simulate(samples.video(128)), methods)
print(table)
table.save("video.html")
table.save("video.tex")
