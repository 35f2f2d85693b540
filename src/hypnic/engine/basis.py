"""Sharing strength between the neighbouring bins of a number.

The weights of a group of ordered units are W = BΘ, where the columns of B are smooth bumps of several widths, and Θ is
what the optimiser moves. So each row that falls in a bin also teaches its neighbours. Only W is ever stored.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag

OWN_SHARE = 0.3  # of the column of B that moves one bin alone
BUMP_WIDTHS = 1 / 32, 1 / 12, 1 / 4  # as shares of the group
NARROWEST_BUMP = 0.75  # in bins. A narrower one would only repeat the bins' own columns
REACH = 2.5  # widths from its centre, at which a bump is cut off


class SparseMatrix(NamedTuple):
    """A matrix in compressed rows."""

    offsets: Tensor  # [rows + 1]: where each row's entries begin
    columns: Tensor
    values: Tensor

    @classmethod
    def of_entries(cls, rows: Tensor, columns: Tensor, values: Tensor) -> "SparseMatrix":
        """Return the matrix with these entries. Every row must have one."""
        order = rows.argsort(stable=True)
        offsets = torch.cat([rows.new_zeros(1), rows.bincount().cumsum(0)])
        return cls(offsets, columns[order], values[order])

    def times(self, matrix: Tensor) -> Tensor:
        return embedding_bag(
            self.columns, matrix, self.offsets, mode="sum", per_sample_weights=self.values, include_last_offset=True
        )


class Basis(NamedTuple):
    matrix: SparseMatrix  # B [units, coefficients]
    transposed: SparseMatrix

    @classmethod
    def smooth(cls, units: int, ordered: Sequence[slice], device: torch.device) -> "Basis":
        """Return the basis for so many units, of which each span is ordered. The others keep weights of their own."""
        own_shares = np.ones(units)
        entries = []
        coefficients = units
        for span in ordered:
            bumps = _bumps(span.stop - span.start)
            if bumps.size:
                own_shares[span] = OWN_SHARE
            rows, columns = bumps.nonzero()
            entries.append((rows + span.start, columns + coefficients, bumps[rows, columns]))
            coefficients += bumps.shape[1]
        entries.append((np.arange(units), np.arange(units), own_shares))

        row, column, value = (torch.tensor(np.concatenate(part), device=device) for part in zip(*entries, strict=True))
        value = value.float()
        return cls(SparseMatrix.of_entries(row, column, value), SparseMatrix.of_entries(column, row, value))

    @property
    def coefficients(self) -> int:
        return len(self.transposed.offsets) - 1


def _bumps(bins: int) -> NDArray[np.float64]:
    """Return [bins, bumps]: Gaussian bumps of each width, one width apart, with each width's summing to 1 in a bin."""
    sets = [np.zeros((bins, 0))]
    for share in BUMP_WIDTHS:
        width = share * bins
        if width >= NARROWEST_BUMP:
            centres = np.linspace(0, bins - 1, round((bins - 1) / width) + 1)
            distances = np.abs(np.arange(bins)[:, None] - centres) / width
            bumps = np.exp(-(distances**2) / 2) * (distances <= REACH)
            sets.append(bumps / bumps.sum(1, keepdims=True))
    return np.hstack(sets)
