"""What two codes share and where they differ, and the sentence that says so."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from gdl_gui.dictionary.model import Dictionary
from gdl_gui.search.keys import key_of
from gdl_gui.spd.geometry import distances_from

# Each atom of a tuple and its share of the tuple's weight, heaviest first.
Shares = dict[int, float]

IDENTICAL = 1e-4
# A match is close if it is nearer than this share of the library.
_CLOSE = 0.9
# An atom with less of a code than this is not worth a word.
_SLIGHT = 0.05
# An atom counts as a difference, and not as shared, if one code has this many times as much as the other.
_FAR_MORE = 3
# Two atoms are much alike from this squared cosine on.
_ALIKE = 0.6


def code_shares(dictionary: Dictionary, factor: np.ndarray) -> Shares:
    code = dictionary.encode(factor[None])
    weights = dict(zip(code.atoms.tolist(), (code.weights / code.weights.sum()).tolist(), strict=True))
    return {atom: weights[atom] for atom in key_of(code, 0)}


def spoken(atom: int, names: Mapping[int, str]) -> str:
    return f"“{names[atom]}”" if atom in names else f"atom {atom}"


class Comparison(NamedTuple):
    """`query` and `result` give each atom's share of that code, heaviest first."""

    query: Shares
    result: Shares
    distance: float
    # The share of the library's regions that are further from the query, estimated from a sample.
    closeness: float
    names: Mapping[int, str]
    # Pairs of an atom of the query and another of the result that are much alike.
    twins: Collection[tuple[int, int]] = ()

    @property
    def is_identical(self) -> bool:
        return self.distance < IDENTICAL

    @property
    def overlap(self) -> float:
        """From 0, for no atom in common, to 1 for the same shares."""
        return sum(min(share, self.result.get(atom, 0)) for atom, share in self.query.items())

    @property
    def shared(self) -> Shares:
        """The atoms of which both have much the same, with the lesser of the two shares, largest first.

        The one that they have most in common is always among them.
        """
        pairs = {
            atom: sorted((own, self.result[atom])) for atom, own in self.query.items() if atom in self.result
        }
        common = _largest_first({atom: less for atom, (less, _) in pairs.items()})
        return {
            atom: less
            for rank, (atom, less) in enumerate(common.items())
            if rank == 0 or pairs[atom][1] <= _FAR_MORE * less
        }

    @property
    def more_in_query(self) -> Shares:
        """The query's other atoms that it has more of, with the difference, largest first."""
        return _excess(self.query, self.result, self.shared)

    @property
    def more_in_result(self) -> Shares:
        return _excess(self.result, self.query, self.shared)

    def sentence(self, other: str = "result") -> str:
        """Why the two match, or do not. `other` is what to call the second of them."""
        if self.is_identical:
            return f"The {other} has the same matrix as the query."
        # Atoms of one name count as one, or a name could be said to be both shared and lacking.
        merged = self._replace(query=self._by_name(self.query), result=self._by_name(self.result))
        is_close, is_alike = self.closeness >= _CLOSE, merged.overlap >= _SLIGHT
        rank = (
            f"nearer to the query than {int(100 * min(self.closeness, 0.99))}% of the library"
            if is_close
            else f"not a close match (about {1 - self.closeness:.0%} of the library is nearer)"
        )
        joint = ", although" if is_close != is_alike else ":"
        if is_alike:
            main = [spoken(atom, self.names) for atom in merged.shared][:2]
            common = f"their codes overlap by {merged.overlap:.0%}, with {' and '.join(main)} in both"
        else:
            common = f"the two have {'hardly any' if merged.overlap else 'no'} atom in common"
        differences, unlike = [], []
        for who, more, others in (
            ("query", merged.more_in_query, merged.result),
            (other, merged.more_in_result, merged.query),
        ):
            if max(more.values(), default=0) >= _SLIGHT:
                name = spoken(atom := next(iter(more)), self.names)
                unlike.append(atom)
                differences.append(
                    f"the {who} has far more of {name}" if atom in others else f"only the {who} has {name}"
                )
        if tuple(unlike) in self.twins:
            differences[-1] += ", which is much like it"
        return f"The {other} is {rank}{joint} {common}{'; ' * bool(differences)}{', and '.join(differences)}."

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
    others = distances[1:][(distances[1:] >= IDENTICAL) & (np.abs(distances[1:] - distances[0]) >= IDENTICAL)]
    closeness = float((others > distances[0]).mean()) if len(others) else 1.0
    own, other = (code_shares(dictionary, factor) for factor in (query, result))
    twins = {(a, b) for a in own for b in other if a != b and dictionary.coder.gram[a, b] >= _ALIKE}
    return Comparison(own, other, float(distances[0]), closeness, names, twins)


def _largest_first(shares: Shares) -> Shares:
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _excess(own: Shares, other: Shares, left_out: Shares) -> Shares:
    differences = {atom: share - other.get(atom, 0) for atom, share in own.items() if atom not in left_out}
    return _largest_first({atom: difference for atom, difference in differences.items() if difference > 0})
