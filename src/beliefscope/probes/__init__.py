"""Probes that learn to predict truth from arrays of activations. They know nothing of models or files."""
