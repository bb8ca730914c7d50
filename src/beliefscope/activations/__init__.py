"""From the tasks that experiments set to HDF5 stores, through a pool of every row computed so far."""
