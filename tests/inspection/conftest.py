import pytest

import gdl_gui as gdl
from tests.scenes import BALLS


@pytest.fixture(scope="module")
def indexed(_scenes, tmp_path_factory):
    """Shared, so no test may change it. The row of a deleted box is not live."""
    with gdl.Library(tmp_path_factory.mktemp("inspected") / "library") as library:
        library.index(_scenes)
        dropped = library.draw(_scenes / "b.png", (5, 5, 41, 43))
        library.draw(_scenes / "a.png", BALLS["a.png"], "ball")
        library.catch_up()
        library.delete([dropped])
        yield library
