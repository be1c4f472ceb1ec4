"""What two codes share and where they differ, and the sentence that says so."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gdl_gui.dictionary.model import Dictionary
from gdl_gui.search.keys import key_of
from gdl_gui.spd.geometry import distances_from

# Each atom of a tuple and its share of the tuple's weight, heaviest first.
Shares = dict[int, float]

_IDENTICAL = 1e-4
# A match is close if it is nearer than this share of the library.
_CLOSE = 0.9
# An atom with less of a code than this is not worth a word.
_SLIGHT = 0.05


def code_shares(dictionary: Dictionary, factor: np.ndarray) -> Shares:
    code = dictionary.encode(factor[None])
    weights = dict(zip(code.atoms.tolist(), (code.weights / code.weights.sum()).tolist(), strict=True))
    return {atom: weights[atom] for atom in key_of(code, 0)}


class Comparison(NamedTuple):
    """`query` and `result` give each atom's share of that code, heaviest first."""

    query: Shares
    result: Shares
    distance: float
    # The share of the library's regions that are further from the query, estimated from a sample.
    closeness: float
    names: Mapping[int, str]

    @property
    def is_identical(self) -> bool:
        return self.distance < _IDENTICAL

    @property
    def shared(self) -> Shares:
        """The atoms of both, with the lesser of their two shares, largest first."""
        return _in_common(self.query, self.result)

    @property
    def only_query(self) -> Shares:
        return _lacking(self.query, self.result)

    @property
    def only_result(self) -> Shares:
        return _lacking(self.result, self.query)

    def sentence(self, other: str = "result") -> str:
        """Why the two match, or do not. `other` is what to call the second of them."""
        if self.is_identical:
            return f"The {other} has the same matrix as the query."
        # Atoms of one name count as one, or a name could be said to be both shared and lacking.
        query, result = self._by_name(self.query), self._by_name(self.result)
        shared = _in_common(query, result)
        overlap, is_close = sum(shared.values()), self.closeness >= _CLOSE
        rank = (
            f"nearer to the query than {int(100 * min(self.closeness, 0.99))}% of the library"
            if is_close
            else f"not a close match (about {1 - self.closeness:.0%} of the library is nearer)"
        )
        if overlap < _SLIGHT:
            joint = ", although" if is_close else ", and"
            common = f"the two have {'hardly any' if shared else 'no'} atom in common"
        else:
            joint = ":" if is_close else ", although"
            main = [atom for n, atom in enumerate(shared) if n == 0 or shared[atom] >= _SLIGHT][:2]
            listed = " and ".join(map(self._spoken, main))
            common = (
                f"their codes overlap by {overlap:.0%}, {'above all ' * (len(main) < len(shared))}in {listed}"
            )
        differences = [
            f"only the {who} has {self._spoken(next(iter(own)))}"
            for who, own in (("query", _lacking(query, result)), (other, _lacking(result, query)))
            if max(own.values(), default=0) >= _SLIGHT
        ]
        return f"The {other} is {rank}{joint} {common}{'; ' * bool(differences)}{', and '.join(differences)}."

    def _spoken(self, atom: int) -> str:
        return f"“{self.names[atom]}”" if atom in self.names else f"atom {atom}"

    def _by_name(self, code: Shares) -> Shares:
        firsts, merged = {name: atom for atom, name in self.names.items()}, Shares()
        for atom, share in code.items():
            first = firsts[self.names[atom]] if atom in self.names else atom
            merged[first] = merged.get(first, 0) + share
        return merged


def compare_codes(
    dictionary: Dictionary,
    query: np.ndarray,
    result: np.ndarray,
    typical: np.ndarray,
    names: Mapping[int, str],
) -> Comparison:
    """For two packed factors, among those of some `typical` regions."""
    distances = distances_from(query, np.vstack([result, typical]))
    # In a small library the two are themselves a large part of the sample.
    others = distances[1:][
        (distances[1:] >= _IDENTICAL) & (np.abs(distances[1:] - distances[0]) >= _IDENTICAL)
    ]
    closeness = float((others > distances[0]).mean()) if len(others) else 1.0
    codes = (code_shares(dictionary, factor) for factor in (query, result))
    return Comparison(next(codes), next(codes), float(distances[0]), closeness, names)


def _largest_first(shares: Shares) -> Shares:
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _in_common(first: Shares, second: Shares) -> Shares:
    return _largest_first({atom: min(share, second[atom]) for atom, share in first.items() if atom in second})


def _lacking(own: Shares, other: Shares) -> Shares:
    return _largest_first({atom: share for atom, share in own.items() if atom not in other})
