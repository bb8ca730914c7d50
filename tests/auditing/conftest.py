import pytest
import tiny
from pages import leave_out_figures


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return str(tiny.save(tmp_path_factory.mktemp("models") / "tiny"))


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a tiny audit's time, and other tests look at the figures."""
    leave_out_figures(monkeypatch)
