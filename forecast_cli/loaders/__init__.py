"""The dataset loaders, one module for each value of `dataset.loader`."""
