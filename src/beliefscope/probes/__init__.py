"""Arrays in, frozen fitted probes out."""
