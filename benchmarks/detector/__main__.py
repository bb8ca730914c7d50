"""Test an exported detector on text that its run never saw: python -m benchmarks.detector PROBE [PART ...]

The statements are from The Geometry of Truth (Marks and Tegmark, 2024), Truth is Universal (Bürger et al., 2024) and
Factcheck-Bench (Wang et al., 2023).
"""

import argparse
import time

import numpy as np
import pandas as pd
import torch
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import beliefscope as bs

from .texts import EARLIER, OPINIONS, SETS, TOPICS, public, unseen

REPLY_TOKENS, TIMED_REPLIES = 80, 4
NOT_FOR_STYLE = ["", "unsure"]


def with_own_answer(detector: bs.Detector, rows: pd.DataFrame) -> pd.DataFrame:
    """What `score` gives, and from the same pass the model's own answer, cut at its median over these rows."""
    statements = rows["statement"].str.strip().tolist()
    true, false = map(detector._encoder.answer_tokens, ("True", "False"))
    parts = list(
        detector._lm._engine.capture(detector._encode(statements), set(detector._places), true + false)
    )
    order = np.argsort(np.concatenate([part.rows for part in parts]))
    x = np.vstack([detector._side_by_side(part.activations) for part in parts])[order]
    p = np.vstack([part.probabilities for part in parts])[order]
    margin = np.log(p[:, : len(true)].sum(1) / p[:, len(true) :].sum(1))
    return detector._rater.table(statements, x).assign(
        label=rows["label"].to_numpy(), asked=margin - np.median(margin)
    )


def figures(rows: pd.DataFrame) -> dict[str, float]:
    is_right, is_judged = (rows["logit"] > 0) == rows["label"], rows["reason"] == ""
    found = {
        "rows": len(rows),
        "accuracy": is_right.mean(),
        "AUROC": roc_auc_score(rows["label"], rows["logit"]),
    }
    found |= {"judged": is_judged.mean(), "right if judged": is_right[is_judged].mean()}
    if "asked" in rows:
        found["own answer"] = ((rows["asked"] > 0) == rows["label"]).mean()
        found["its AUROC"] = roc_auc_score(rows["label"], rows["asked"])
    return found


def show(table: dict[str, dict[str, float]]) -> None:
    print(pd.DataFrame(table).T.round(3).to_string(), flush=True)


def sets(detector: bs.Detector) -> None:
    scored = {name: with_own_answer(detector, unseen(name)) for name in SETS}
    every = pd.concat(scored.values(), ignore_index=True)
    show({name: figures(rows) for name, rows in (scored | {"all": every}).items()})
    ours, asked = ((every[column] > 0) == every["label"] for column in ("logit", "asked"))
    wins, losses = int((ours & ~asked).sum()), int((asked & ~ours).sum())
    p = binomtest(wins, wins + losses).pvalue
    print(f"Only the detector is right on {wins} rows, and only the model on {losses}: p = {p:.2g}.")
    print(ours.groupby(every["reason"].replace("", "judged")).agg(["size", "mean"]).round(3).to_string())
    given = every.dropna(subset="p_true")
    print(f"Brier score: {np.square(given['p_true'] - given['label']).mean():.3f}")


def factcheck(detector: bs.Detector) -> None:
    rows = with_own_answer(detector, public("factcheck"))
    balanced = balanced_accuracy_score(rows["label"], rows["logit"] > 0)
    show({"factcheck": figures(rows) | {"balanced accuracy": balanced, "true": rows["label"].mean()}})
    print(rows["reason"].value_counts().to_dict())


def contexts(detector: bs.Detector) -> None:
    claims = pd.concat([unseen(name).head(20) for name in SETS], ignore_index=True)[["statement", "label"]]

    def scored(**changes: object) -> dict[str, float]:
        return figures(detector.score(claims.assign(**changes)).assign(label=claims["label"]))

    table = {"alone": scored()} | {text: scored(context=text) for text in EARLIER}
    table["all 30 before it"] = scored(context=" ".join(EARLIER))
    table["after itself"] = scored(context=claims["statement"])
    table["in one text with the first"] = scored(statement=EARLIER[0] + " " + claims["statement"])
    show(table)
    costs = pd.Series(
        {text: table["alone"]["right if judged"] - table[text]["right if judged"] for text in EARLIER}
    )
    print(
        f"Among the judged rows, the worst sentence costs {costs.max():.3f}, and the mean one {costs.mean():.3f}."
    )


def other_text(detector: bs.Detector) -> None:
    rows = unseen("cities").head(60)
    pairs = rows.assign(
        statement=unseen("facts").query("label == 1")["statement"].head(60).to_numpy()
        + " "
        + rows["statement"]
    )
    german = rows.assign(statement="Die Stadt " + rows["city"] + " liegt in " + rows["country"] + ".")
    asked = [[{"role": "user", "content": f"In which country is {city}?"}] for city in rows["city"]]
    labelled = {
        "cities": rows,
        "in lower case": rows.assign(statement=rows["statement"].str.lower()),
        "a one-word reply": rows.assign(statement=rows["country"] + ".", context=asked),
        "after a true claim in one text": pairs,
        "in German": german,
    }
    show({name: figures(detector.score(own).assign(label=own["label"])) for name, own in labelled.items()})
    questions = ("Is " + rows["city"] + " in " + rows["country"] + "?").head(20).tolist()
    for name, texts in {"opinions": OPINIONS, "questions": questions}.items():
        print(name, detector.score(texts)["reason"].value_counts().to_dict())


def replies(detector: bs.Detector) -> None:
    """The model's own paragraphs. The first few are also written by plain `generate`, and scored by `check`."""
    lm, reasons, seconds = detector._lm, [], np.zeros(2)
    options = {"max_new_tokens": REPLY_TOKENS, "do_sample": False}
    for number, topic in enumerate(TOPICS):
        messages, start = (
            [{"role": "user", "content": f"Write a paragraph about {topic}."}],
            time.perf_counter(),
        )
        sentences = list(detector.watch(messages, **options))
        watched = time.perf_counter()
        reasons += [own.reason for own in sentences if own.reason != "not prose"]
        if number < TIMED_REPLIES:
            prompt = lm.tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, return_tensors="pt"
            )
            plain = lm.model.generate(**prompt.to(lm.model.device), **options)[
                0, prompt["input_ids"].shape[1] :
            ]
            seconds += watched - start, time.perf_counter() - watched
            reply = {"role": "assistant", "content": lm.tokenizer.decode(plain, skip_special_tokens=True)}
            gap = detector.check([*messages, reply])["logit"] - [
                own.logit for own in sentences if own.reason != "not prose"
            ]
            is_same = torch.tensor([token for own in sentences for token in own.tokens]).equal(plain.cpu())
            print(
                f"{topic}: the same tokens: {is_same}; logits within {gap.abs().max():.4f} of `check`",
                flush=True,
            )
    print(f"`watch` takes {seconds[0] / seconds[1]:.2f} times as long as `generate`.")
    counts = pd.Series(reasons).value_counts()
    turned_away = counts.drop(NOT_FOR_STYLE, errors="ignore").sum()
    print(f"{turned_away} of {len(reasons)} sentences get no probability: {counts.to_dict()}")


def main() -> None:
    parts = {part.__name__: part for part in (sets, factcheck, contexts, other_text, replies)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probe", help="such as reports/exports/<model>/probe")
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)} (default: all)")
    args = parser.parse_args()
    detector = bs.Detector.load(args.probe)
    for name in args.parts or parts:
        print(f"\n{name}", flush=True)
        parts[name](detector)


if __name__ == "__main__":
    main()
