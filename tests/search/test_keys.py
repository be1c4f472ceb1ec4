import numpy as np

from gdl_gui.dictionary.model import Codes
from gdl_gui.search.keys import key_atoms, key_of


def test_a_key_lists_the_heaviest_atom_first_and_the_lower_of_equals():
    codes = Codes(
        np.array([0, 4, 4, 5]),
        np.array([1, 3, 5, 8, 2], np.int16),
        np.array([0.2, 0.1, 0.4, 0.2, 1], np.float32),
        np.zeros(3, np.float32),
    )
    assert key_atoms(codes).tolist() == [5, 1, 8, 3, 2]
    assert [key_of(codes, row) for row in range(3)] == [(5, 1, 8, 3), (), (2,)]
