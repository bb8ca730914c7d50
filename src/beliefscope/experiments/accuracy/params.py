"""The `accuracy` section."""

from typing import Literal

from beliefscope.params.section import Count, ExperimentParams

Baseline = Literal["tfidf", "log_probability", "answer", "random_weights", "likely"]
BASELINE_NAMES = {
    "tfidf": "TF-IDF",
    "log_probability": "log-probability",
    "answer": "the model's answer",
    "random_weights": "random weights",
    "likely": "probe on likely text",
}


class AccuracyParams(ExperimentParams):
    # How many of the best sites the score averages.
    best: Count = 5
    # How often the permutation test shuffles the labels.
    permutations: Count = 999
    # What the probes are compared with.
    baselines: list[Baseline] = ["tfidf", "log_probability", "answer"]
    # The formats of the use prompt that the baseline `answer` tries, beside the two-shot prompt.
    answer_formats: list[Literal["chat", "plain", "few_shot"]] = ["few_shot"]
