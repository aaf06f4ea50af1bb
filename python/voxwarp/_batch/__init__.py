"""voxwarp-batch: a table of pairs, each registered by the program on a Dask worker."""
