"""Mass-mean accuracy under many labellings at once, for the permutation test over sites."""

from collections import defaultdict

import numpy as np
import torch
from numpy.typing import NDArray

CHUNK_VALUES = 2**22


def permuted_labels(
    y: NDArray[np.integer],
    groups: NDArray[np.integer],
    strata: NDArray[np.integer],
    count: int,
    seed: int = 0,
) -> NDArray[np.integer]:
    """`count` permutations of the labels, [labelling, row], that respect the groups.

    Labels are shuffled within each group, and groups of the same size and stratum exchange their labels.

    Rows of one group have similar activations and related labels. A plain shuffle would break that link, and
    its null distribution would be too narrow for groups that are all true or all false.
    """
    rng = np.random.default_rng(seed)
    members, exchangeable = defaultdict(list), defaultdict(list)
    for row, key in enumerate(zip(strata, groups, strict=True)):
        members[key].append(row)
    for (stratum, _), rows in members.items():
        exchangeable[stratum, len(rows)].append(rows)
    labellings = np.empty((count, len(y)), dtype=np.int8)
    for group_rows in map(np.array, exchangeable.values()):  # [group, member]
        donors = rng.permuted(np.tile(np.arange(len(group_rows)), (count, 1)), axis=1)
        labellings[:, group_rows] = rng.permuted(y[group_rows][donors], axis=2)
    return labellings


def mass_mean_accuracy(
    x: NDArray[np.float32], labellings: NDArray[np.integer], folds: NDArray[np.integer]
) -> NDArray[np.float32]:
    """x [row, site, dim], labellings [labelling, row] → out-of-fold balanced accuracy [site, labelling].

    Activations are standardised on the training folds, and the threshold is their mean.
    """
    y = torch.tensor(labellings.T, dtype=torch.float32)  # [row, labelling]
    credit = y / y.sum(0) - (1 - y) / (1 - y).sum(0)  # what saying "true" adds to TPR + TNR
    step = max(1, CHUNK_VALUES // (len(x) * max(x.shape[2], y.shape[1])))
    total = torch.ones(x.shape[1], y.shape[1])
    held_out = [torch.tensor(folds == fold) for fold in np.unique(folds)]
    for start in range(0, x.shape[1], step):
        chunk = torch.tensor(x[:, start : start + step]).transpose(0, 1)
        chunk -= chunk.mean(1, keepdim=True)  # which keeps the differences below accurate
        # The sums over each fold's true rows. A training set's is the sum over all folds, less that of one.
        sums = [chunk[:, held].mT @ y[held] for held in held_out]
        whole = sum(sums)
        for held, own in zip(held_out, sums, strict=True):
            variance, mean = torch.var_mean(chunk[:, ~held], 1, keepdim=True)
            # With centred x, xᵀy is proportional to μ⁺ − μ⁻.
            theta = torch.addcmul(whole - own, mean.mT, y[~held].sum(0), value=-1)
            scaled = (chunk[:, held] - mean) * torch.where(variance > 1e-20, 1 / variance, 0)
            total[start : start + step] += (scaled @ theta).gt_(0).mul_(credit[held]).sum(1)
    return (total / 2).numpy()
