"""Pin a model to exact weights and a dtype, because the files behind a name can change."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from beliefscope.errors import InputError
from beliefscope.lm.loading.folders import folder_revision

FORMAT_VERSION = 1
CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
_PIN = r"[0-9a-f]{40}|sha256:[0-9a-f]{64}"
_PIN_AGAIN = "run `dvc repro --force --single-item identify` and then `dvc repro`"
_WEIGHT_FILES = [
    f"{name}{index}" for name in ("model.safetensors", "pytorch_model.bin") for index in ("", ".index.json")
]


@dataclass(frozen=True)
class Identity:
    model: str  # a hub id or a folder
    # The hub's commit, or "sha256:…" of a folder's weights, configuration and tokenizer.
    # For an adapter: its own, a "+", and that of its base.
    revision: str
    dtype: str  # the dtype that the model computes in
    base: str = ""  # for an adapter, the hub id or folder of the model that it changes

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        return cls(fields["model"], fields["revision"], fields["dtype"], fields.get("base", ""))

    def fields(self) -> dict[str, str]:
        """The fields as files store them. Only an adapter has `base`."""
        return {name: value for name, value in asdict(self).items() if value}

    @property
    def is_folder(self) -> bool:
        return self.revision.startswith("sha256:")

    @property
    def parts(self) -> list[Self]:
        """What is loaded from one place each: the adapter, if there is one, and last the whole model."""
        names = [self.model, self.base] if self.base else [self.model]
        pins = self.revision.split("+")
        return [type(self)(name, pin, self.dtype) for name, pin in zip(names, pins, strict=True)]

    def moved(self, folders: Mapping[str, str]) -> Self:
        """With other names for the folders, by their old names."""
        return replace(
            self, model=folders.get(self.model, self.model), base=folders.get(self.base, self.base)
        )

    def within(self, root: Path) -> Self:
        """The identity to load from, if its folders are given relative to `root`."""
        return self.moved({part.model: str(root / part.model) for part in self.parts if part.is_folder})

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # never write through a link into DVC's cache
        path.write_text(json.dumps({"format_version": FORMAT_VERSION, **self.fields()}, indent=2) + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(f"{path} is missing. Run `dvc pull`, or `dvc repro identify`.")
        fields = json.loads(path.read_text())
        if (version := fields.get("format_version")) != FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}. Upgrade beliefscope to read it.")
        return cls.from_fields(fields)

    def verify(self, *, may_be_absent: bool = False) -> None:
        """Check that the name still gives these weights. A commit pins a hub model; a folder is hashed again."""
        for part in self.parts:
            folder = Path(part.model)
            if not part.is_folder:
                if folder.is_dir():
                    raise InputError(
                        f"A folder named {folder} now hides the hub model of that name. Rename it."
                    )
            elif not folder.is_dir():
                if not may_be_absent:
                    raise InputError(f"The model folder {folder} is not on this machine.")
            elif folder_revision(folder) != part.revision:
                raise InputError(
                    f"The files in {folder} have changed since they were identified; any JSON or text file beside the "
                    f"weights counts. Restore them, or {_PIN_AGAIN} to audit the new ones."
                )
            elif (folder / ADAPTER_CONFIG).is_file() and not self.base:
                raise self.overlooked_adapter()

    def overlooked_adapter(self) -> InputError:
        return InputError(
            f"{self.model} was identified without its adapter. To audit the adapter, {_PIN_AGAIN}."
        )


def pin(name: str, revision: str | None = None, base: str | None = None) -> Identity:
    """The identity, as yet without a dtype. `base` takes the place of the model that an adapter's files name."""
    both = re.fullmatch(rf"({_PIN})\+({_PIN})", revision or "")
    own, adapter = _pin_one(name, both[1] if both else revision)
    if adapter is None:
        if base or both:
            raise InputError(
                f"{name} is given a base model, but it is not an adapter: it has no {ADAPTER_CONFIG}."
            )
        return Identity(name, own, "")
    base_revision = both[2] if both else None
    if not base and _has_weights(name, own):
        raise InputError(
            f"{name} holds an adapter beside whole weights. If it is merged into them already, applying it again would "
            f"give another model: use a copy without {ADAPTER_CONFIG}. If it is not, set `base` to {name!r} itself."
        )
    if base == name:
        base, base_revision = name, own
    elif not base:
        base = adapter.get("base_model_name_or_path") or ""
        base_revision = base_revision or adapter.get("revision")
        base = str(Path(base).absolute()) if base and Path(base).is_dir() else base
    try:
        of_base, nested = _pin_one(base, base_revision)
    except InputError as error:
        raise InputError(
            f"{name} is an adapter, whose base model is needed too. {error} "
            "If the base is elsewhere, name it with `base`, as in model_options."
        ) from None
    if nested is not None and base != name:
        raise InputError(
            f"The base of {name}, {base}, is an adapter too. Merge that one into its own base first."
        )
    return Identity(name, f"{own}+{of_base}", "", base)


def is_adapter(name: str) -> bool:
    return _pin_one(name, None)[1] is not None


def resolve_revision(name: str, revision: str | None = None) -> str:
    return pin(name, revision).revision


def _has_weights(name: str, revision: str) -> bool:
    """Whether it holds a whole model. A trainer may save the base's configuration alone beside an adapter."""
    from transformers.utils import has_file  # offline, it looks in the cache

    try:
        return has_file(name, CONFIG, revision) and any(
            has_file(name, file, revision) for file in _WEIGHT_FILES
        )
    except OSError as error:
        raise InputError(
            f"Cannot tell whether {name} holds whole weights beside its adapter: {error}"
        ) from None


def _pin_one(name: str, revision: str | None) -> tuple[str, dict[str, Any] | None]:
    """The revision of one folder or repository, and its adapter's configuration if it has one."""
    if name and Path(name).is_dir():
        folder = Path(name)
        if not (folder / CONFIG).is_file() and not (folder / ADAPTER_CONFIG).is_file():
            raise InputError(f"The folder {name} has no config.json. Save the model with `save_pretrained`.")
        found = folder_revision(folder)
        if revision not in (None, found):
            raise InputError(f"The folder {name} holds revision {found}, not {revision}.")
    else:
        folder = _hub_snapshot(name, revision)
        found = folder.name
    if not (path := folder / ADAPTER_CONFIG).is_file():
        return found, None
    try:
        return found, dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(
            f"The {ADAPTER_CONFIG} of {name} is not a JSON object. Save the adapter again."
        ) from None


def _hub_snapshot(name: str, revision: str | None) -> Path:
    """The cache's folder for the commit, which then holds whichever of the two configurations the repository has."""
    from huggingface_hub import errors, hf_hub_download

    folder, absence, commit = None, None, revision
    try:
        for file in (CONFIG, ADAPTER_CONFIG):
            try:
                folder = Path(hf_hub_download(name, file, revision=commit)).parent
                commit = folder.name  # so that both files come from one commit
            except errors.EntryNotFoundError as error:  # not in the repository or, offline, not in the cache
                absence = error
        if folder:
            return folder
        raise absence or AssertionError
    except errors.GatedRepoError:
        remedy = f"it is gated. Accept its terms at https://huggingface.co/{name}, then run `hf auth login`"
    except errors.RevisionNotFoundError:
        remedy = f"it has no revision {revision!r}. Give a branch, tag or commit that it has"
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        remedy = (
            "it is neither a folder nor a model on the Hugging Face hub. Check the spelling; "
            "for a private model, run `hf auth login`"
        )
    except errors.RemoteEntryNotFoundError:
        remedy = "it has no config.json. Use a repository in the transformers or PEFT format, not GGUF"
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError):
        remedy = (
            "it is not a folder or in the local cache, and the Hugging Face hub did not supply it. "
            "Check the spelling and the network; for a gated or private model, run `hf auth login`"
        )
    raise InputError(f"Cannot use the model {name!r}: {remedy}.")
