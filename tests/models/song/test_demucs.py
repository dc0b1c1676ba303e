"""Through the real package, with its tiny untrained model. Most of these need the `demucs` extra."""

import hashlib
import json
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

from sepcore.errors import SepcoreError
from sepcore.filters import FILTERS
from sepcore.models.song import demucs
from sepcore.models.song.stems import FOUR_STEMS
from sepcore.pipeline import plan, separate
from sepcore.settings import Settings

NOISE = 0.1 * np.random.default_rng(0).standard_normal((3, 20_000), np.float32)


@pytest.fixture
def network(monkeypatch, tmp_path):
    pretrained = pytest.importorskip("demucs.pretrained")
    import torch

    monkeypatch.delenv(demucs.FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    torch.manual_seed(0)
    return pretrained.get_model("demucs_unittest").eval()


def save_as_on_the_hub(network, folder):
    from safetensors.torch import save_file

    folder.mkdir(parents=True, exist_ok=True)
    arguments, keywords = map(json.dumps, network._init_args_kwargs)
    about = {"klass": "demucs.hdemucs.HDemucs", "args": arguments, "kwargs": keywords}
    save_file(network.state_dict(), folder / "abc.safetensors", about)
    (folder / "htdemucs.yaml").write_text("models: ['abc']")


@pytest.fixture
def folder(network, monkeypatch, tmp_path):
    save_as_on_the_hub(network, tmp_path / "weights")
    monkeypatch.setenv(demucs.FOLDER_VARIABLE, str(tmp_path / "weights"))
    return tmp_path / "weights"


def test_without_the_extra_the_refusal_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "demucs", None)
    with pytest.raises(SepcoreError, match=r'pip install "\.\[demucs\]".*Intel Mac.*research only'):
        separate(NOISE[0], 44_100, model="demucs")


def test_the_list_of_models_says_that_the_weights_are_for_research():
    assert "research only" in demucs.DEMUCS.summary


@pytest.mark.parametrize(
    ("system", "machine", "wanted"),
    [("darwin", "x86_64", False), ("darwin", "arm64", True), ("linux", "x86_64", True)],
)
def test_the_extra_leaves_out_only_intel_macs(system, machine, wanted):
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text("utf-8"))["project"]
    (requirement,) = map(Requirement, project["optional-dependencies"]["demucs"])
    assert requirement.marker.evaluate({"sys_platform": system, "platform_machine": machine}) == wanted


def test_stems_are_the_packages_own_in_our_order(network, folder):
    import torch
    from demucs.apply import apply_model

    level = NOISE[:2].std()
    theirs = (
        level
        * apply_model(network, torch.from_numpy(np.pad(NOISE[:2] / level, ((0, 0), (0, 2))))[None], shifts=0)[
            0
        ]
    )
    expected = theirs.numpy()[[network.sources.index(name) for name in FOUR_STEMS], :, :-2]
    np.testing.assert_allclose(demucs.demucs_stems(NOISE[:2], 44_100), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("channels", "rate", "samples"), [(1, 8_000, 3_001), (3, 96_000, 20_000), (2, 44_100, 4_000)]
)
def test_any_layout_gives_the_networks_vocals(folder, monkeypatch, channels, rate, samples):
    import torch

    def sings_first(network, audio, shifts):
        stems = torch.zeros(1, len(network.sources), *audio.shape[1:])
        half = audio.shape[-1] // 2
        stems[:, network.sources.index("vocals"), :, :half] = audio[..., :half]
        stems[:, network.sources.index("drums"), :, half:] = audio[..., half:]
        return stems

    monkeypatch.setattr("demucs.apply.apply_model", sings_first)
    time = np.linspace(0, 1, samples, dtype=np.float32)
    mixture = np.sin(2 * np.pi * np.outer([50, 70, 90][:channels], time)) * np.sin(2 * np.pi * time) ** 2
    result = separate(mixture, rate, model="demucs")
    assert (result.names, result.settings.filter) == (("vocals", "backing"), "anisotropic")
    np.testing.assert_allclose(result.stems[0], mixture * (time < 0.5), atol=0.01)


def test_a_single_sample_gives_finite_stems(folder):
    assert np.isfinite(separate(NOISE[:2, :1], 44_100, model="demucs").stems).all()


def test_it_feeds_the_filters(folder):
    for name in FILTERS.keys() - {"complex-nmf"}:
        stems = separate(NOISE[0, :4000], 44_100, FOUR_STEMS, model="demucs", filter=name).stems
        assert stems.shape == (4, 4000) and np.isfinite(stems).all()
        assert abs(stems[0] - stems[1]).max() > 0.01, name  # `render` alone would make them equal


@pytest.mark.parametrize("listed", [False, True])
def test_a_th_file_is_the_same_model(network, folder, monkeypatch, tmp_path, listed):
    import torch

    expected = demucs.demucs_stems(NOISE[:2], 44_100)
    arguments, keywords = network._init_args_kwargs
    package = {"klass": type(network), "args": arguments, "kwargs": keywords, "state": network.state_dict()}
    torch.save(package, file := tmp_path / "abc.th")
    file.rename(tmp_path / f"abc-{hashlib.sha256(file.read_bytes()).hexdigest()[:8]}.th")
    if listed:
        (tmp_path / "my-model.yaml").write_text("models: ['abc']")
    monkeypatch.setenv(demucs.FOLDER_VARIABLE, str(tmp_path))
    np.testing.assert_allclose(demucs.demucs_stems(NOISE[:2], 44_100), expected, atol=1e-5)


def test_a_lone_safetensors_file_is_the_same_model(folder):
    expected = demucs.demucs_stems(NOISE[:2], 44_100)
    (folder / "htdemucs.yaml").unlink()
    np.testing.assert_allclose(demucs.demucs_stems(NOISE[:2], 44_100), expected, atol=1e-5)


def test_damaged_or_absent_weights_are_named(folder):
    (folder / "abc.safetensors").write_bytes(b"half a download")
    with pytest.raises(SepcoreError, match="damaged or incomplete"):
        separate(NOISE[0], 44_100, model="demucs")
    (folder / "abc.safetensors").unlink()
    with pytest.raises(SepcoreError, match="must name a folder that holds"):
        separate(NOISE[0], 44_100, model="demucs")


def test_only_a_local_user_starts_a_download_and_only_once(network, monkeypatch, tmp_path):
    repository, asked = tmp_path / "hub" / "models--adefossez--HTDemucs", []

    def download(repo_id, filename):
        asked.append((repo_id, filename))
        save_as_on_the_hub(network, repository / "snapshots" / "1")
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text("1")
        return repository / "snapshots" / "1" / filename

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(SepcoreError, match="not on this machine yet"):
        plan(Settings(model="demucs"))  # as the page and the API ask
    assert not asked
    for _ in range(2):
        separate(NOISE[0, :4000], 44_100, model="demucs")
    assert asked == [("adefossez/HTDemucs", "htdemucs.yaml"), ("adefossez/HTDemucs", "abc.safetensors")]
    assert plan(Settings(model="demucs")).names == ("vocals", "backing")


@pytest.mark.parametrize("fault", ["offline", "connection lost", "not weights"])
def test_a_failed_download_says_what_to_do(network, monkeypatch, tmp_path, fault):
    from huggingface_hub.errors import LocalEntryNotFoundError

    def download(repo_id, filename):
        if fault == "offline":
            raise LocalEntryNotFoundError(fault)
        if fault == "connection lost":
            raise RuntimeError(fault)  # the HTTP client's errors are no OSError either
        (tmp_path / filename).write_text("models: ['abc']")
        return tmp_path / filename

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(SepcoreError, match=f"could not be downloaded.*{demucs.FOLDER_VARIABLE}"):
        separate(NOISE[0], 44_100, model="demucs")
