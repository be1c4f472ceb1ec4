import pytest

from gdl_gui.base.errors import explain
from gdl_gui.base.files import replacing, write_whole


def test_a_failed_write_names_the_file_that_was_asked_for(tmp_path):
    (target := tmp_path / "cells.npz").mkdir()
    with pytest.raises(OSError) as raised:
        write_whole(target, b"content")
    assert explain(raised.value).endswith(f": {target}.")
    assert list(tmp_path.iterdir()) == [target]


def test_an_error_about_another_file_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="source"), replacing(tmp_path / "copy") as file:
        file.write((tmp_path / "source").read_bytes())
