import hashlib
import subprocess
import sys
import threading

import httpx2
import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub.errors import OfflineModeIsEnabled

import gdl_gui as gdl
from gdl_gui.base.errors import Cancelled, InputError
from gdl_gui.descriptors.semantic import network, weights

CONTENT = safetensors.numpy.save({"ramp": np.arange(1000, dtype=np.float32)})
DAMAGED = CONTENT[:-1] + b"?"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty data folder and hub cache, with CONTENT as the true weights."""
    monkeypatch.setenv("GDL_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(weights, "_BYTES", len(CONTENT))
    monkeypatch.setattr(weights, "_SHA256", hashlib.sha256(CONTENT).hexdigest())
    network._load_once.cache_clear()
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    """Answers in place of the network with the responses, or errors, that a test appends."""
    answers = []

    def answer(request):
        assert answers, f"unexpected request for {request.url}"
        if isinstance(found := answers.pop(0), Exception):
            raise found
        return found

    with httpx2.Client(transport=httpx2.MockTransport(answer)) as client:
        monkeypatch.setattr(huggingface_hub, "get_session", lambda: client)
        yield answers


def in_pieces(content):
    return httpx2.Response(200, content=(content[at : at + 1000] for at in range(0, len(content), 1000)))


def broken_off():
    yield CONTENT[:1000]
    raise httpx2.ReadTimeout("stalled")


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def write_weights(folder, content):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.safetensors").write_bytes(content)
    return folder


def test_download_follows_the_redirect_and_reports_bytes(hub):
    hub += [httpx2.Response(302, headers={"location": "/stored"}), in_pieces(CONTENT)]
    steps = []
    assert not weights.is_ready()
    weights.download(steps.append)
    assert sorted({step.done for step in steps}) == [0, 1000, 2000, 3000, 4000, len(CONTENT)]
    assert {step.total for step in steps} == {len(CONTENT)}
    assert weights.is_ready()
    assert network.pretrained_tensors()["ramp"][999] == 999


def test_cancelled_download_leaves_nothing(hub, home):
    def cancel_midway(step):
        if step.done >= 2000:
            raise Cancelled

    hub.append(in_pieces(CONTENT))
    with pytest.raises(Cancelled):
        weights.download(cancel_midway)
    assert not files_in(home)


def test_stalled_download_can_be_cancelled(hub, home):
    released, steps = threading.Event(), []

    def stalling():
        yield CONTENT[:1000]
        released.wait()

    def cancel_once_stalled(step):
        steps.append(step.done)
        if steps[-2:] == [1000, 1000]:
            raise Cancelled

    hub.append(httpx2.Response(200, content=stalling()))
    with pytest.raises(Cancelled):
        weights.download(cancel_once_stalled)
    released.set()
    assert not files_in(home)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (httpx2.ConnectError("no route"), "Cannot reach"),
        (OfflineModeIsEnabled("offline"), "Cannot reach"),
        (httpx2.Response(200, content=broken_off()), "Cannot reach"),
        (httpx2.Response(503), "answered 503"),
        (in_pieces(DAMAGED), "damaged"),
        (in_pieces(CONTENT[:2000]), "damaged"),
        (in_pieces(2 * CONTENT), "larger"),
    ],
)
def test_failed_download_says_why_and_leaves_nothing(hub, home, answer, reason):
    hub.append(answer)
    with pytest.raises(InputError, match=reason):
        weights.download()
    assert not files_in(home)


def test_adopted_weights_outlive_their_folder(tmp_path):
    weights.adopt(write_weights(tmp_path / "chosen", CONTENT))
    (tmp_path / "chosen" / "model.safetensors").unlink()
    assert weights.location().read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("content", "reason"), [(DAMAGED, "checksum"), (CONTENT[:9], "has 9 bytes")], ids=[1, 2]
)
def test_wrong_weights_are_refused_and_good_ones_kept(tmp_path, content, reason):
    weights.adopt(write_weights(tmp_path / "good", CONTENT))
    with pytest.raises(InputError, match=reason):
        weights.adopt(write_weights(tmp_path / "bad", content))
    assert weights.location().read_bytes() == CONTENT


def test_folder_without_weights_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no model\.safetensors"):
        weights.adopt(tmp_path)


def test_unwritable_data_folder_is_named(tmp_path, home):
    home.write_text("a file in the way")
    with pytest.raises(InputError, match="Cannot store"):
        weights.adopt(write_weights(tmp_path / "chosen", CONTENT))


@pytest.mark.parametrize("intact", [True, False])
def test_intact_weights_in_the_hub_cache_count(tmp_path, intact):
    snapshot = tmp_path / "hub" / "models--facebook--dinov2-small" / "snapshots" / weights.REVISION
    write_weights(snapshot, CONTENT if intact else DAMAGED)
    assert weights.is_ready() == intact


def test_describing_without_weights_says_how_to_get_them():
    with pytest.raises(weights.WeightsMissing, match=r"--descriptor semantic --yes.*--weights FOLDER"):
        gdl.describe(np.zeros((20, 20), np.uint8), descriptor="semantic")


def test_works_without_the_extra_until_the_model_is_needed():
    script = f"""
import sys
sys.modules.update(dict.fromkeys({weights._RUNTIME_MODULES}))
from gdl_gui.descriptors.semantic import weights
assert not weights.is_ready() and "numpy" not in sys.modules
import gdl_gui as gdl
try:
    gdl.describe([[0, 1]], descriptor="semantic")
except gdl.InputError as error:
    print(error)
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "uv sync --extra semantic" in finished.stdout
