"""The denoiser of kernels."""
