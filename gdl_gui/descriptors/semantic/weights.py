"""Finds, downloads and checks the model's weights. Light enough to import before the window shows."""

import hashlib
from collections.abc import Iterable
from contextlib import closing
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

from gdl_gui.base.errors import InputError
from gdl_gui.base.places import data_folder
from gdl_gui.base.progress import Progress, silent
from gdl_gui.descriptors.semantic.hub import fetch

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_FILE_NAME = "model.safetensors"
_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
_BYTES = 88_249_960
DOWNLOAD_MEGABYTES = round(_BYTES / 1e6)

_RUNTIME_MODULES = ("onnxruntime", "onnx", "safetensors", "huggingface_hub")
_FROM_A_FOLDER = f"choose a folder that holds its {_FILE_NAME} (`--weights FOLDER`)"


class WeightsMissing(InputError):
    """The model is needed, and the user has not yet downloaded or chosen its weights."""


def require_runtime() -> None:
    if missing := [name for name in _RUNTIME_MODULES if find_spec(name) is None]:
        raise InputError(
            f"The semantic descriptor needs {', '.join(missing)}: in the gdl-gui checkout, run "
            "`uv sync --extra semantic` or `pip install '.[semantic]'`."
        )


def is_ready() -> bool:
    """Whether intact weights are on this computer."""
    return _found() is not None


def location() -> Path:
    if path := _found():
        return path
    raise WeightsMissing(
        f"The semantic descriptor needs the weights of {REPOSITORY}: download them ({DOWNLOAD_MEGABYTES} MB) "
        f"with `gdl-cli index --descriptor semantic --yes`, or {_FROM_A_FOLDER}."
    )


def download(progress: Progress = silent) -> None:
    """Fetches the weights from the Hugging Face hub. Call it only once the user has agreed."""
    require_runtime()
    with closing(fetch(REPOSITORY, REVISION, _FILE_NAME, _BYTES, _FROM_A_FOLDER, progress)) as chunks:
        _keep(chunks, f"The download of {REPOSITORY} arrived damaged; try again.")


def adopt(folder: Path) -> None:
    """Copies the weights from a folder, which is then no longer needed."""
    source = folder if folder.is_file() else folder / _FILE_NAME
    wrong = f"{source} is damaged, or is not the weights of {REPOSITORY}"
    try:
        with source.open("rb") as file:
            if (size := source.stat().st_size) != _BYTES:
                raise InputError(f"{wrong}: it has {size:,} bytes, not {_BYTES:,}.")
            _keep(iter(partial(file.read, 1 << 20), b""), f"{wrong}: its checksum differs.")
    except FileNotFoundError as error:
        raise InputError(f"There is no {_FILE_NAME} in {folder}.") from error
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from error


def _own_copy() -> Path:
    return data_folder() / "models" / "dinov2-small" / _FILE_NAME


def _found() -> Path | None:
    if _is_intact(own := _own_copy()):
        return own
    if find_spec("huggingface_hub") is None:
        return None
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, _FILE_NAME, revision=REVISION)
    return Path(cached) if isinstance(cached, str) and _is_intact(Path(cached)) else None


def _is_intact(path: Path) -> bool:
    try:
        status = path.stat()
        return status.st_size == _BYTES and _checksum(path, status.st_mtime_ns) == _SHA256
    except OSError:
        return False


@cache
def _checksum(path: Path, modified: int) -> str:
    """`modified` is there to make the cache notice a changed file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _keep(chunks: Iterable[bytes], complaint: str) -> None:
    """Stores the chunks as our copy if they are the weights, and otherwise leaves nothing behind."""
    from gdl_gui.base.files import replacing

    target, checksum = _own_copy(), hashlib.sha256()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as file:
            for chunk in chunks:
                checksum.update(chunk)
                file.write(chunk)
            if checksum.hexdigest() != _SHA256:
                raise InputError(complaint)
    except OSError as error:
        raise InputError(f"Cannot store the weights in {target.parent}: {error.strerror}.") from error
