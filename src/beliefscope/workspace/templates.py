"""The pipeline's own files: inside the package when it came from a wheel, else at the top of the checkout."""

from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGE = HERE.parent
TEMPLATES = HERE if (HERE / "stages").is_dir() else PACKAGE.parent.parent
PROFILES = TEMPLATES / "profiles"
DEFAULT_PROFILE = "quick"  # the profile that changes nothing
