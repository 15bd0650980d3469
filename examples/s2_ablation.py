"""The S²-Transformer paper's ablations, on a small network: block types, and the loss."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import sciopt
from sciopt import samples

SMALL = {"stages": 2, "blocks": 2, "channels": 24, "heads": 3, "expansion": 2, "batch": 1}
VARIANTS = [
    *((block, "off") for block in ("spa", "spe", "spaspa", "spespe", "sequn-ss", "parall-ss")),
    ("parall-ss", "scalar"),
    ("parall-ss", "pixel"),
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", help="scenes to train on, such as spectral/train")
parser.add_argument("--steps", type=int, default=250)
arguments = parser.parse_args()

lines = ["| block | mask-aware loss | validation PSNR (dB) |", "| --- | --- | ---: |"]
with TemporaryDirectory() as scenes, TemporaryDirectory() as runs:
    for turns in range(2):
        np.save(Path(scenes, f"{turns}.npy"), np.rot90(samples.spectral(128, 31).cube, turns))
    for block, loss in VARIANTS:
        run = sciopt.train(
            "s2-transformer",
            arguments.folder or scenes,
            output=Path(runs, f"{block}-{loss}.safetensors"),
            steps=arguments.steps,
            block=block,
            mask_aware=loss,
            **SMALL,
        )
        lines.append(f"| {block} | {loss} | {run.scores[-1][1]:.2f} |")
        print(lines[-1], flush=True)
Path("ablation.md").write_text("\n".join(lines) + "\n")
