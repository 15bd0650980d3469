"""Two methods for sciopt: a whole solver, and a denoiser alone.

`sciopt methods` imports this module, so SciPy is imported only where it is used.
"""

import numpy as np

import sciopt


@sciopt.register("gap-dct")
def gap_dct(measurement, *, iterations: int = 40, threshold: float = 0.02):
    """GAP with hard thresholding of the cube's cosine transform."""
    from scipy.fft import dctn, idctn

    operator, y = measurement.operator, measurement.y
    cube = np.zeros(operator.cube_shape) if measurement.init is None else measurement.init
    first = 2.0 if measurement.init is None else threshold
    for level in np.geomspace(first, threshold, iterations):
        coefficients = dctn(cube, norm="ortho")
        cube = operator.project(idctn(coefficients * (abs(coefficients) > level), norm="ortho"), y)
        yield cube


def median(cube, sigma):
    """ADMM with a 3×3 median filter."""
    from scipy.ndimage import median_filter

    return median_filter(cube, (3, 3, 1))


admm_median = sciopt.register_denoiser("admm-median", median, algorithm="admm", iterations=20)
