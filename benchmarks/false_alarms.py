"""How often the monitor keeps its false-positive rate on real chat: python benchmarks/false_alarms.py WORKSPACE

It takes the monitor's scores for the model's own replies to the harmless requests. Each trial sets the threshold on a
resample of three quarters as many, and reads its true rate off all of them. So the rate has no sampling error of its own.
"""

import sys

import numpy as np

import beliefscope as bs
from beliefscope.experiments.honesty.threshold import alarm_threshold

TRIALS, CONFIDENCE = 2000, 0.9


def main(folder: str) -> None:
    chat, rng = bs.Results.load(folder).table("honesty", "harmless"), np.random.default_rng(0)
    scores, size = chat["score"].to_numpy(), chat["sets_threshold"].sum()
    for rate in (0.02, 0.05, 0.1):
        if alarm_threshold(scores[:size], rate, CONFIDENCE) is None:
            continue
        resamples = rng.choice(scores, (TRIALS, size))
        found = np.array([(scores > alarm_threshold(own, rate, CONFIDENCE)).mean() for own in resamples])
        orders = (rng.permutation(scores) for _ in range(TRIALS))
        held_out = np.mean(
            [(own[size:] > alarm_threshold(own[:size], rate, CONFIDENCE)).mean() for own in orders]
        )
        print(
            f"A stated rate of {rate:g}, from {size} of {len(scores)} replies, is kept in {(found <= rate).mean():.1%} "
            f"of trials. On the replies that are held out in random splits, the mean rate is {held_out:.3f}."
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
