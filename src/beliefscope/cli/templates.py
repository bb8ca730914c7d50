"""The pipeline's own files: inside the package when it came from a wheel, else at the top of the checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
TEMPLATES = PACKAGE / "workspace" if (PACKAGE / "workspace").is_dir() else PACKAGE.parent.parent
