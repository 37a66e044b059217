"""The direct network, which goes from a blurred picture to a sharp one with no PSF."""
