"""Pin a model to exact weights and a dtype, because the files behind a name can change."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from beliefscope.errors import InputError

FORMAT_VERSION = 1
MODEL_FILES = {".safetensors", ".bin", ".json", ".model", ".txt", ".jinja", ".tiktoken"}


@dataclass(frozen=True)
class Identity:
    model: str  # a hub id or a folder
    revision: str  # the hub's commit, or "sha256:…" of a folder's weights, configuration and tokenizer
    dtype: str  # the dtype that the model computes in

    @property
    def is_folder(self) -> bool:
        return self.revision.startswith("sha256:")

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # never write through a link into DVC's cache
        path.write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2) + "\n")

    @classmethod
    def read(cls, path: Path) -> "Identity":
        if not path.is_file():
            raise InputError(f"{path} is missing. Run `dvc pull`, or `dvc repro identify`.")
        fields = json.loads(path.read_text())
        if (version := fields.pop("format_version", None)) != FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}. Upgrade beliefscope to read it.")
        return cls(**fields)

    def verify(self) -> None:
        """Check that the name still gives these weights. A commit pins a hub model; a folder is hashed again."""
        if not self.is_folder:
            if Path(self.model).is_dir():
                raise InputError(
                    f"A folder named {self.model} now hides the hub model of that name. Rename it."
                )
            return
        if not Path(self.model).is_dir():
            raise InputError(f"The model folder {self.model} is not on this machine.")
        if resolve_revision(self.model) != self.revision:
            raise InputError(
                f"The files in {self.model} have changed since they were identified. Restore them, or run "
                "`dvc repro --force --single-item identify` and then `dvc repro` to audit the new ones."
            )


def model_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if path.is_file() and path.suffix in MODEL_FILES]


def resolve_revision(name: str, revision: str | None = None) -> str:
    folder = Path(name)
    if not folder.is_dir():
        return _hub_commit(name, revision)
    if not (folder / "config.json").is_file():
        raise InputError(f"The folder {name} has no config.json. Save the model with `save_pretrained`.")
    digest = hashlib.sha256()
    for path in model_files(folder):
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    found = f"sha256:{digest.hexdigest()}"
    if revision not in (None, found):
        raise InputError(f"The folder {name} holds revision {found}, not {revision}.")
    return found


def _hub_commit(name: str, revision: str | None) -> str:
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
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
        remedy = "it has no config.json. Use a repository in the transformers format, not GGUF or an adapter"
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError):
        remedy = (
            "it is not a folder or in the local cache, and the Hugging Face hub did not supply it. "
            "Check the spelling and the network; for a gated or private model, run `hf auth login`"
        )
    raise InputError(f"Cannot use the model {name!r}: {remedy}.")
