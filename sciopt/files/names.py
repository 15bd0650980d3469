"""What the field's files call things. Case does not matter."""

SNAPSHOT = ("meas", "meas_real", "meas_all", "meas_bayer", "y")
MASK = ("mask", "mask_bayer", "mask_3d_shift")
TRUTH = ("orig", "orig_bayer", "img", "patch_save", "truth")
SCENE = (*TRUTH, "img_expand", "data_slice", "hsi", "cube")
WAVELENGTHS = ("wavelength", "wavelengths")
ESTIMATE = ("cube", "pred", "res", "recon")
