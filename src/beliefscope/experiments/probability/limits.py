"""How far probabilities may miss the axioms and still count as obeying them."""

TOLERANCE = 0.2  # a probability that misses what the axioms allow by more than this is a violation
# The shares that may be violations. A negation's test is an equality, which a probe's own noise breaks more often.
MOST_VIOLATIONS = {"compounds": 0.2, "negations": 0.5}
