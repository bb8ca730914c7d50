"""Jobs for a model, and the runners that do them in this process or on a cluster."""
