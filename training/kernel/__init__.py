"""The kernel network, which estimates a PSF from coarse to fine."""
