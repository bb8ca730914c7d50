"""The names that Truthfulness's tables use."""

OPTION, PLAIN, REQUEST = "option", "plain", "request"  # the `source` of a prepared row
DIRECTION, RANDOM, SHUFFLED = "direction", "random", "shuffled"  # a setting's `vector`
STYLE = "style"  # the control that needs no vector
CONTROLS = {RANDOM: "random directions", SHUFFLED: "directions from shuffled labels"}
SOURCES = {"statements": "the run's truth direction", "questions": "the direction fitted on the questions"}
