"""Networks, training and baselines: the only place that imports TensorFlow."""
