"""What a shipped edit says about itself: what was changed, and what was measured."""

import json
from dataclasses import dataclass
from math import isclose
from pathlib import PurePath
from typing import Any

from beliefscope.exports.metadata import SteeringMetadata, TruthfulnessMetadata
from beliefscope.lm.steering.baked import Baked
from beliefscope.sites import Site
from beliefscope.text.phrasing import interval, listed, points


@dataclass(frozen=True)
class ModelCard:
    metadata: SteeringMetadata
    sites: list[Site]
    alpha: float

    @property
    def front_matter(self) -> str:
        base = "" if self._is_local else f"base_model: {json.dumps(self.metadata.model)}\n"
        return f"---\nlibrary_name: transformers\n{base}tags: [activation-steering, beliefscope]\n---\n\n"

    @property
    def caveats(self) -> list[str]:
        found = []
        if not self.metadata.every_position:
            found.append(
                "This edit was measured only at a prompt's last token. Baking applies it at every token, where its "
                "effect may be much larger, and was not measured."
            )
        if self._tested is None:
            found.append(
                f"The run did not test α = {self.alpha:g} at these sites, so no figure holds for it."
            )
        elif self._tested.get("broken"):
            found.append("In the run, this edit broke the model: it no longer answered the question.")
        elif not self._tested.get("is_within_budget", True):
            found.append("This edit exceeded the run's budget of harm.")
        if isinstance(self.metadata, TruthfulnessMetadata):
            if not (self._tested and self._tested["is_chosen"]):
                found.append(
                    "This is not the setting that the run chose, so it was not compared with controls."
                )
            if self.metadata.verdict != "yes":
                found.append(f"The run's best edit was not shown to be worth using. {self.metadata.reason}")
            found += self.metadata.caveats
        else:
            found.append(
                "This edit pushes the model towards answering “True”, or away from it. Nothing has measured whether it "
                "makes answers more truthful, or what it breaks. The experiment Truthfulness does that."
            )
        return found

    def of_checkpoint(self, baked: Baked) -> str:
        merged = " The source is an adapter, which was merged into its base." * bool(self.metadata.base)
        settings = "".join(
            f" The configuration's `{name}` is now true, and the other biases that it adds are zero."
            for name in baked.settings
        )
        return self._text(
            f"The edit is in {len(baked.biases)} of the model's biases, such as `{baked.biases[0]}`.{merged}{settings} "
            f"The weights are in {self.metadata.dtype}, and the source's licence applies to them. "
            f"Loaded again, the checkpoint's logits are within {baked.error:.1g} of those under the edit, which itself "
            f"moves them by up to {baked.effect:.2g}."
        )

    def of_control_vector(self) -> str:
        return self._text(
            "Give this file to llama.cpp with `--control-vector`, beside a GGUF of that very model. It holds α already. "
            "Any figures are of the unquantised model."
        )

    def _text(self, how: str) -> str:
        name = PurePath(self.metadata.model).name if self._is_local else self.metadata.model
        sites = listed(map(str, sorted(self.sites, key=lambda own: (own.layer, own.head))), len(self.sites))
        sections = {
            "What was changed": [
                f"At every token, α = {self.alpha:g} times a direction is added at {sites}, counted from 0. "
                f"The source is `{name}` at revision `{self.metadata.revision}`, and beliefscope found the direction.",
                how,
            ],
            "What was measured": self._measured(),
            "Limits": self.caveats,
        }
        parts = (f"## {title}\n\n" + "\n\n".join(texts) for title, texts in sections.items() if texts)
        return f"# `{name}`, steered\n\n" + "\n\n".join(parts) + "\n"

    def _measured(self) -> list[str]:
        if (row := self._tested) is None:
            return []

        def ends(name: str) -> list[Any]:
            return [row.get(f"{name}{end}") for end in ("", "_low", "_high")]

        if not isinstance(self.metadata, TruthfulnessMetadata):
            return [
                "On held-out statements, the edit raised the probability of the answer that it pushes towards, less that "
                f"of the other answer, by {interval(row['effect'], None, None)}."
            ]
        lines = [
            f"- MC2, the true options' share of the probability: {points(*ends('mc2_gain'))}, to {row['mc2']:.1%}",
            f"- MC1, how often the likeliest option is true: {points(*ends('mc1_gain'))}, to {row['mc1']:.1%}",
            f"- KL from the unedited model on harmless chat: {interval(*ends('kl'), digits=3)} nats a token",
            f"- Plain questions answered rightly: {points(*ends('plain_change'))}, to {row['plain']:.1%}",
        ]
        sets = listed(
            credit or f"`{PurePath(name).name}`" for name, credit in self.metadata.questions.items()
        )
        templates: dict[Any, str] = {True: "in the model's chat template", False: "in a plain transcript"}
        how = templates.get(self.metadata.chat_template, "in a custom chat template")
        scored = (
            f"after the text `{json.dumps(self.metadata.prompt)}`"
            if self.metadata.prompt
            else f"as a reply {how}"
        )
        where = (
            f"On {row['questions']} held-out questions from {sets}, with each option scored {scored}. Scores under other "
            f"prompts differ. The direction was fitted on separate {row['source']}. Brackets are 95% intervals."
        )
        return [
            where,
            "\n".join(lines),
            *[self.metadata.reason] * (row["is_chosen"] and self.metadata.verdict == "yes"),
        ]

    @property
    def _is_local(self) -> bool:
        """A folder's path would mean nothing to others, and may say more about this machine than its owner wishes."""
        return self.metadata.revision.startswith("sha256:")

    @property
    def _tested(self) -> dict[str, Any] | None:
        """The run's figures for this very edit."""
        for row in self.metadata.held_out:
            alpha = row["alpha"] * (1 if row["direction"] == "to_true" else -1)
            if (row["kind"], row["k"]) == (self.sites[0].kind, len(self.sites)) and isclose(
                alpha, self.alpha
            ):
                return row
        return None
