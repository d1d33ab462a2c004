"""Blocks: the sets of records among which a false link's response is drawn."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from linkqa.core.arrays import Codes, Floats, Mask
from linkqa.core.errors import InputError
from linkqa.regression.equations.solving import group_sums
from linkqa.regression.formulas.design import Coding, Design
from linkqa.regression.linkage import group_codes


@dataclass(frozen=True, kw_only=True)
class BlockMeans:
    """The whole blocks from which a linked sample was drawn.

    Args:
        table: One row a block, indexed by its label, with its `size` and the mean of each term
            under the term's name. The likelihood estimators also need the mean of the response.
        covariances: For each block, the covariance matrix (divisor `size`) of the terms other than
            the intercept. Left out, the sample stands in for it.
    """

    table: pd.DataFrame
    covariances: Mapping[Any, ArrayLike] | None = None


@dataclass(frozen=True)
class Blocks:
    """Each link's block, and the blocks' moments in the working basis.

    `members` and `member_block` are all the blocks' records if `complete`, and else the sample.
    """

    code: Codes
    labels: "pd.Index[Any]"
    size: Floats
    mean: Floats
    response_mean: Floats | None
    members: Floats
    member_block: Codes
    complete: bool = True
    covariance: Floats | None = None

    def take(self, rows: Mask) -> "Blocks":
        return replace(self, code=self.code[rows])

    def sums(self, rows: Floats, weights: Floats | float) -> Floats:
        """sum weights * rows over each block's links."""
        return group_sums(rows, weights, self.code, len(self.size))

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.code, values, len(self.size)).astype(np.float64, copy=False)

    def average(self, values: Floats) -> Floats:
        """Each block's mean of a quantity that is given for the members."""
        counts = np.bincount(self.member_block, minlength=len(self.size))
        return np.bincount(self.member_block, values, len(self.size)) / np.maximum(counts, 1)

    def spread(self, params: Floats) -> Floats:
        """Each block's variance of x'b."""
        if self.covariance is not None:
            return self.covariance @ params @ params
        return self.average((self.members @ params - (self.mean @ params)[self.member_block]) ** 2)


def read_blocks(
    design: Design,
    data: pd.DataFrame,
    column: str | None,
    population: pd.DataFrame | BlockMeans | None,
) -> Blocks:
    """The blocks of the fitted rows. With no population, those rows are the whole register."""
    code, labels = group_codes(data, column)
    code = code[design.kept]
    present = np.bincount(code, minlength=len(labels)) > 0
    code, labels = (np.cumsum(present) - 1)[code], labels[present]
    if population is None:
        return _of_members(code, labels, design.x, code, design.y)
    if isinstance(population, BlockMeans):
        blocks = _of_means(code, labels, design, population)
    else:
        blocks = _of_register(code, labels, design.coding, population, column)
    if short := int((blocks.size < np.bincount(code)).sum()):
        raise InputError(
            f"{short:,} blocks have more sampled links than the population gives them."
        )
    return blocks


def _of_members(
    code: Codes, labels: "pd.Index[Any]", x: Floats, block: Codes, y: Floats | None
) -> Blocks:
    size = np.bincount(block, minlength=len(labels)).astype(float)
    divisor = np.maximum(size, 1)
    mean = group_sums(x, 1.0, block, len(size)) / divisor[:, None]
    response_mean = None if y is None else np.bincount(block, y, len(size)) / divisor
    return Blocks(code, labels, size, mean, response_mean, x, block)


def _of_register(
    code: Codes, labels: "pd.Index[Any]", coding: Coding, register: pd.DataFrame, column: str | None
) -> Blocks:
    own, own_labels = group_codes(register, column)
    block, x = labels.get_indexer(own_labels)[own], coding.encode(register)
    used = (block >= 0) & ~np.isnan(x[:, 0])
    y, response = None, coding.formula.response
    given = register.reindex(columns=list(response.columns()))[used]
    if given.notna().all(axis=None):
        values = response.evaluate(given)
        y = values if isinstance(values, np.ndarray) and not np.isnan(values).any() else None
    return _of_members(code, labels, x[used], block[used], y)


def _of_means(code: Codes, labels: "pd.Index[Any]", design: Design, means: BlockMeans) -> Blocks:
    coding = design.coding
    if not means.table.index.is_unique:
        raise InputError("The block means list a block twice.")
    table = means.table.reindex(labels).assign(Intercept=1.0)
    for name in ("size", *coding.names):
        if name not in table or table[name].isna().any():
            raise InputError(f"The block means need a column {name}, with a value for each block.")
    response = table.get(coding.formula.response.text)
    covariance = None
    if means.covariances is not None:
        varying = coding.basis[[name != "Intercept" for name in coding.names]]
        shape = (len(varying), len(varying))
        try:
            given = [np.reshape(means.covariances[label], shape) for label in labels]
        except (KeyError, ValueError):
            raise InputError(f"Each block needs a covariance matrix of shape {shape}.") from None
        covariance = varying.T @ np.array(given, dtype=float) @ varying
    return Blocks(
        code,
        labels,
        table["size"].to_numpy(dtype=float),
        table[list(coding.names)].to_numpy(dtype=float) @ coding.basis,
        None if response is None or response.isna().any() else response.to_numpy(dtype=float),
        design.x,
        code,
        complete=False,
        covariance=covariance,
    )
