"""Fine-tune unfold-net for one video camera's mask. Without files, both are made up."""

import argparse
from pathlib import Path

import numpy as np

import sciopt
from sciopt import samples

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", type=Path, help="clips to train on, such as video/train")
parser.add_argument("--mask", help="a file with a video mask of at least 128×128")
parser.add_argument("--minutes", type=float, default=2)
arguments = parser.parse_args()

mask = arguments.mask or sciopt.make_mask((128, 128, 8), "sliding", density=0.3, feature=4)
folder = arguments.folder or Path("made-up-clips")
if not arguments.folder:
    folder.mkdir(exist_ok=True)
    for turns in range(3):
        np.save(folder / f"{turns}.npy", np.rot90(samples.video(192, 16).cube, turns))

run = sciopt.train(
    "unfold-net",
    folder,
    kind="video",
    mask=mask,
    init="shipped",
    minutes=arguments.minutes,
    output="my-camera.safetensors",
)
print(f"Validation scores by step: {run.scores}")
print(f"Use them with sciopt.solve(measurement, weights='{run.weights}').")
