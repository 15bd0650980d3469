"""Every installed method's quality, time in T and peak memory, beside the baseline."""

import argparse

import numpy as np
from baseline import baseline_cube
from harness import heading, in_fresh_process, methods_for, reporting_scenes, row, timed

import sciopt
from sciopt.cli.arguments import method_list


def measure(data, kind, method, options):
    """Each scene's score, and the mean seconds a snapshot."""
    scenes = reporting_scenes(data, kind)

    def decode(m):
        if method == "baseline":
            return baseline_cube(m)
        settings = dict(options)
        if "init" in settings:
            settings["init"] = sciopt.solve(m, settings["init"])
        return sciopt.solve(m, method, **settings).cube

    decode(scenes[0].snapshot(0).crop(slice(32)))
    scores, seconds = [], []
    for m in scenes:
        cube, spent = timed(lambda m=m: decode(m))
        if spent < 0.3:
            spent = timed(lambda m=m: decode(m), 5)[1]
        scores.append(sciopt.score(cube, m))
        seconds.append(spent)
    return scores, sum(seconds) / sum(m.count for m in scenes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder with video/test, spectral/test, spectral/mask.mat")
    parser.add_argument("--kind", choices=["video", "spectral"])
    parser.add_argument("--methods", nargs="+", help="such as desci:preset=best:init=unfold-net")
    arguments = parser.parse_args()
    for kind in [arguments.kind] if arguments.kind else ["video", "spectral"]:
        names = [m.name.removesuffix("_cacti") for m in reporting_scenes(arguments.data, kind)]
        heading("method", *names, "mean", "SSIM", "seconds", "T", "GB")
        unit = None
        for spec in ["baseline", *(arguments.methods or methods_for(kind))]:
            ((method, options),) = method_list([spec])
            if method in sciopt.methods() and kind not in sciopt.methods()[method].kinds:
                continue
            (scores, seconds), peak = in_fresh_process(
                measure, arguments.data, kind, method, options
            )
            unit = unit or seconds
            psnrs = [each.psnr for each in scores]
            row(
                spec,
                *(f"{psnr:.2f}" for psnr in (*psnrs, np.mean(psnrs))),
                f"{np.mean([each.ssim for each in scores]):.3f}",
                *(f"{figure:.3g}" for figure in (seconds, seconds / unit)),
                f"{peak:.2f}",
            )


if __name__ == "__main__":
    main()
