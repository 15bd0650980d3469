"""Compare the spectral baselines on a folder of scenes, or on a built-in one."""

import argparse

import numpy as np

import sciopt
from sciopt import plots, samples

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", help="such as spectral/test")
parser.add_argument("--mask", default="random", help="such as spectral/mask.mat")
arguments = parser.parse_args()

scenes = arguments.folder or sciopt.simulate(samples.spectral(128))
table = sciopt.compare(scenes, mask=arguments.mask, step=2)
print(table)
table.save("spectral.html")

name, first = next(iter(table.scenes.items()))
cubes = {"truth": first.truth} | {row.method: row.result for row in table.rows if row.scene == name}
plots.crops(cubes, np.s_[40:88, 40:88], plane=20).savefig("crops.pdf")
plots.spectra(cubes, np.s_[60:68, 60:68]).savefig("spectra.pdf")
