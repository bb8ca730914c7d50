"""The HDF5 activation store. It knows nothing of models or probes."""
