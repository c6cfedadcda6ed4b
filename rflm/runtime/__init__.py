"""What both packages stand on: errors, files, compiled kernels, threads, progress, programs."""
