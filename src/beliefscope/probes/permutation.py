"""Mass-mean accuracy under many labellings at once, for the permutation test over sites."""

from collections import defaultdict

import numpy as np
import torch
from numpy.typing import NDArray

from beliefscope.probes.device import on_device
from beliefscope.probes.matrices import scaled, standardisation, tensor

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
    x: NDArray[np.floating], labellings: NDArray[np.integer], folds: NDArray[np.integer]
) -> NDArray[np.float32]:
    """x [row, site, dim], labellings [labelling, row] → out-of-fold balanced accuracy [site, labelling].

    Activations are standardised on the training folds, and the threshold is their mean.
    """
    order, sizes = np.argsort(folds, kind="stable"), np.unique(folds, return_counts=True)[1].tolist()
    step = max(1, CHUNK_VALUES // (len(x) * max(x.shape[2], len(labellings))))

    def work(device: torch.device) -> NDArray[np.float32]:
        y = tensor(labellings.T[order], device)  # [row, labelling]
        credit = y / y.sum(0) - (1 - y) / (1 - y).sum(0)  # what saying "true" adds to TPR + TNR
        true = y.sum(0) - torch.stack([own.sum(0) for own in y.split(sizes)])  # [fold, labelling] in training
        trains, totals = tensor(np.unique(folds)[:, None] != folds[order], device), []
        for start in range(0, x.shape[1], step):
            chunk = scaled(x[order, start : start + step], device).x
            mean, scale = standardisation(chunk, trains)
            # The sums over each fold's true rows. A training set's is the sum over all folds, less that of one.
            sums = [held.mT @ own for held, own in zip(chunk.split(sizes, 1), y.split(sizes), strict=True)]
            whole, total = torch.stack(sums).sum(0), chunk.new_ones(len(chunk), len(labellings))
            for fold, (held, own) in enumerate(zip(chunk.split(sizes, 1), credit.split(sizes), strict=True)):
                # With centred x, xᵀy is proportional to μ⁺ − μ⁻.
                theta = torch.addcmul(whole - sums[fold], mean[:, fold, :, None], true[fold], value=-1)
                standardised = (held - mean[:, fold, None]) * scale[:, fold, None].square()
                total += (standardised @ theta).gt_(0).mul_(own).sum(1)
            totals.append(total)
        return (torch.cat(totals) / 2).cpu().numpy()

    return on_device(work)
