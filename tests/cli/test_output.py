import io
import sys

import pytest

from gdl_gui.cli.main import main


def test_output_survives_a_code_page_that_lacks_its_letters(library, monkeypatch):
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    with pytest.raises(SystemExit) as stopped:
        main(["train", "-l", str(library.path)])
    assert stopped.value.code == 0 and rb"\u03b2 = " in pipe.buffer.getvalue()
