import pytest
import tiny


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return str(tiny.save(tmp_path_factory.mktemp("models") / "tiny"))


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a tiny audit's time, and other tests look at the figures."""
    monkeypatch.setattr("beliefscope.report.page._sections", lambda *_: {})
