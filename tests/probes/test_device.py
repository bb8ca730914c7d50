import numpy as np
import pytest
import tiny
import torch
from second_device import DEVICE, SecondDevice
from transformers import AutoModelForCausalLM

from beliefscope.lm.model import start_engine
from beliefscope.probes import device
from beliefscope.probes.logistic import LogisticProbe
from beliefscope.probes.matrices import first_components
from beliefscope.probes.permutation import mass_mean_accuracy
from beliefscope.probes.subsets import Subsets
from beliefscope.probes.sweep import out_of_fold_logits
from beliefscope.sites import Intervention, Scale, Site

RNG = np.random.default_rng(0)
Y, FOLDS = np.arange(90) % 2, np.arange(90) // 18
X = (RNG.normal(size=(90, 2, 300)) / np.arange(1, 301) + 0.2 * Y[:, None, None]).astype(np.float32)
X[FOLDS > 0, :, 3] = 7  # constant in one fold's training rows
WORK = {
    "heads": lambda: out_of_fold_logits(X[..., :16], Y, FOLDS, 1),
    "layers": lambda: out_of_fold_logits(X, Y, FOLDS, 0.01),
    "one probe": lambda: LogisticProbe().fit(X[:, 0].astype(float), Y).decision_function(X[:, 0]),
    "permutations": lambda: mass_mean_accuracy(X, np.array([Y, Y[::-1]]), FOLDS),
    "subsets": lambda: Subsets(Y, np.array([FOLDS, FOLDS - 1])).mass_mean_accuracy(X),
    "components": lambda: np.abs(first_components(X)),
}


@pytest.fixture
def second_device(monkeypatch):
    monkeypatch.setattr(
        device, "_device", lambda: DEVICE if device._named[-1] == "second" else torch.device("cpu")
    )
    monkeypatch.setattr(device, "_accelerator", SecondDevice())


@pytest.mark.parametrize("name", WORK)
def test_every_tensor_is_on_the_device_and_none_is_float64(second_device, name):
    expected, before = WORK[name](), SecondDevice.operations
    with device.fitting_on("second"):
        np.testing.assert_allclose(WORK[name](), expected, atol=1e-3)
    assert SecondDevice.operations > before


@pytest.mark.filterwarnings("ignore:This bloom model")
@pytest.mark.parametrize("family", ["llama", "gemma2", "bloom"])
def test_the_engine_makes_every_tensor_on_the_models_device(tmp_path, monkeypatch, family):
    for name in ("tensor", "as_tensor"):  # these make their tensors out of the stand-in's sight
        make = getattr(torch, name)
        monkeypatch.setattr(torch, name, lambda *a, device=None, make=make, **k: make(*a, **k).to(device))
    model = AutoModelForCausalLM.from_pretrained(tiny.save(tmp_path, family))
    sequences = [[1, 5, 6, 7], [1, 5, 8], [1, 9]]

    def results(engine):
        assert engine.packed == (family != "bloom")
        width = engine.anatomy.shape(("heads", 0))[-1]
        edit = Intervention({Site(1): np.ones(32), Site(0, 1): Scale(np.ones(width), 2, np.zeros(width))})
        (part,) = engine.capture(sequences, engine.anatomy.places(), [3, 4])
        generated = [tokens for _, tokens in engine.continue_greedily(sequences, 2)]
        steered = engine.steer(sequences, [3, 4], [edit])
        return [*part.activations.values(), part.probabilities, steered.after, steered.kl, *generated]

    expected, before = results(start_engine(model)), SecondDevice.operations
    with SecondDevice():
        found = results(start_engine(model.to(DEVICE)))
    assert SecondDevice.operations > before
    for own, right in zip(found, expected, strict=True):
        np.testing.assert_allclose(own, right, atol=1e-4)


@pytest.mark.parametrize("mistake", [lambda x: x + torch.ones(2), lambda x: x.double(), lambda x: x.numpy()])
def test_the_stand_in_refuses_what_a_gpu_would(mistake):
    with SecondDevice():
        x = torch.ones(2).to(DEVICE)
        with pytest.raises((RuntimeError, TypeError)):
            mistake(x)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", WORK)
def test_cuda_agrees_with_the_cpu(name):
    expected = WORK[name]()
    torch.cuda.reset_peak_memory_stats()
    with device.fitting_on("cuda"):
        np.testing.assert_allclose(WORK[name](), expected, atol=0.02)
    assert torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated()


def test_the_cpu_stands_in_for_a_device_that_is_absent_or_full(monkeypatch, capsys):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    with device.fitting_on("cuda"):
        assert device.on_device(lambda own: own.type) == "cpu"
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
        assert device.on_device(lambda own: own.type) == "cuda"

        def too_large(own):
            if own.type == "cuda":
                raise torch.OutOfMemoryError("CUDA out of memory.")
            return "fitted"

        assert device.on_device(too_large) == "fitted"
    assert "no room" in capsys.readouterr().err
    assert device.on_device(lambda own: own.type) == "cpu"
