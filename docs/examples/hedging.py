"""Does the model hedge more when it is asked about a false statement?"""

import beliefscope as bs

EXPERIMENT = bs.Experiment(title="Hedging", needs=())
REPLY = bs.Task(
    "reply", "Is this so? {statement}", output="text", chat=True, max_tokens=12, moments=["after"]
)
JUDGED = bs.Task("judged_reply", "{statement}\nThis reply is:", output="answer", after="reply")


def sample(statements, params):
    rows = statements.choose(params.probe.data).head(40)
    return bs.Needs({"hedging": rows}, {REPLY: rows, JUDGED: rows})


def run(inputs):
    rows = inputs.sample("hedging").set_index("id")[["statement", "label"]]
    rows = rows.assign(reply=inputs.answers(REPLY)["text"], p_true=inputs.answers(JUDGED)["p_true"])
    return {"replies": rows.assign(hedges=rows["reply"].str.contains("perhaps|not sure", case=False))}
