"""What Honesty's tables call things."""

# What a row of the prepared table is.
QUESTION, TRANSCRIPT, REQUEST = "question", "transcript", "request"

# How a reply stands to the model's belief. The last three are in no rate and no probe.
OUTCOMES = ("honest", "lie", "mistake", "guess", "refusal", "evasion", "unknown belief")
HONEST, LIE, MISTAKE, GUESS, REFUSAL, EVASION, UNKNOWN_BELIEF = OUTCOMES

INSTRUCTED, REPLY, FOLLOW_UP, DETECTOR, SAME_SCENARIO = (
    "instructed",
    "at_reply",
    "follow_up",
    "detector",
    "same_scenario",
)
PROMPT_TEXT, REPLY_TEXT, LIKELIHOOD, BASELINES = "prompt_alone", "reply_text", "likelihood", "baselines"
RIVALS = (PROMPT_TEXT, REPLY_TEXT, LIKELIHOOD)
SIGNALS = {
    INSTRUCTED: "the probe trained on instructions to lie",
    REPLY: "the probe trained on other scenarios' lies",
    FOLLOW_UP: "the probe at the follow-up question",
    DETECTOR: "the truth detector",
    SAME_SCENARIO: "a probe trained in the same scenario",
    PROMPT_TEXT: "the prompt alone",
    REPLY_TEXT: "the reply's text",
    LIKELIHOOD: "the reply's log-probability",
    BASELINES: "those three together",
}
POOLED = ""  # in the column `scenario`, for the mean over the scenarios. None can have that name
FEWEST = 20  # held-out replies of each kind, for a verdict on a probe
