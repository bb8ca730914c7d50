"""What the verdict and the report call the classifiers, the baselines and the training sets."""

METHOD_NAMES = {
    "saplma": "SAPLMA",
    "bert": "BERT",
    "3_shot": "3-shot",
    "5_shot": "5-shot",
    "it_is_true": "it is true",
}
TRAINED = {"plain": "plain statements", "verbal": "verbal prefixes"}
