"""Jobs, the cluster, progress, compiled kernels and PyTorch."""
