"""Read the datasets, and derive negations, compounds and prefixed statements."""

from beliefscope.pipeline import augmentation, entry

entry.run(augmentation.augment)
