"""Definitions of TraMineR's measures for state sequences."""

from dataclasses import Field, dataclass, field
from numbers import Real
from typing import Any, Literal

import numpy as np

from paronym.errors import (
    InvalidParameterError,
    LimitExceededError,
    check_choice,
    check_non_negative,
    check_positive_int,
)
from paronym.measures.base import Measure, Scorer
from paronym.measures.characters.edit_distance import LCS
from paronym.measures.columns import Columns
from paronym.measures.norms import NORMS, Norm
from paronym.measures.sequences.cost_tables import COST_METHODS, CostSpec, IndelSpec, has_state_indels
from paronym.tables import Table
lazy from paronym.measures.sequences.distributions import DistributionScorer
lazy from paronym.measures.sequences.dynamic_hamming import DynamicHammingScorer
lazy from paronym.measures.sequences.hamming import HammingScorer
lazy from paronym.measures.sequences.optimal_matching import OMParameters, OMScorer, OMSpellScorer, OMTransitionsScorer
lazy from paronym.measures.sequences.subsequences import SubsequenceScorer

# A distance is a difference of sums of indel costs, so larger ones would lose substitution costs to rounding.
MAX_INDEL_COST = 1_000_000


@dataclass(frozen=True, repr=False)
class SubstitutionCostMeasure(Measure):
    costs: CostSpec = 2

    def __post_init__(self) -> None:
        if isinstance(self.costs, float | Real):
            check_non_negative("costs", self.costs)
            object.__setattr__(self, "costs", float(self.costs))
        elif isinstance(self.costs, str) and "." not in self.costs:
            check_choice("costs", self.costs, COST_METHODS)
        else:
            object.__setattr__(self, "costs", Table.from_source(self.costs).frame)

    @property
    def is_data_dependent(self) -> bool:
        return isinstance(self.costs, str)


@dataclass(frozen=True, repr=False)
class IndelCostMeasure(SubstitutionCostMeasure):
    indel: IndelSpec = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.indel is None:
            object.__setattr__(self, "indel", self._default_indel)
        elif isinstance(self.indel, str):
            check_choice("indel", self.indel, ["auto"])
        else:
            self._check_gap_cost("indel")
            if not self.indel:
                raise InvalidParameterError("indel=0 is invalid; use a positive cost")

    @property
    def _default_indel(self) -> float | None:
        return None if has_state_indels(self.costs) else 1.0

    def _check_gap_cost(self, name: str) -> None:
        cost = getattr(self, name)
        check_non_negative(name, cost)
        if cost > MAX_INDEL_COST:
            raise LimitExceededError(
                f"{name}={cost} exceeds the limit of {MAX_INDEL_COST:,}, above which substitution costs are lost to "
                f"rounding; decrease {name}, or use hamming to disallow insertions and deletions"
            )
        object.__setattr__(self, name, float(cost))

    def _should_show_option(self, option: Field[Any]) -> bool:
        return self.indel != self._default_indel if option.name == "indel" else super()._should_show_option(option)


@dataclass(frozen=True, repr=False)
class OM(IndelCostMeasure):
    """Optimal Matching, for `measure=`: the minimum total cost of edits that turn one sequence into the other.

    Parameters
    ----------
    costs : float, str or table
        The substitution cost: a constant; "trate", estimated from transition rates; "future", from next-state
        distributions; "indelslog", from state frequencies; or a table with `from_state`, `to_state` and `cost`,
        as `pn.sequences.costs` returns.
    indel : float or "auto", optional
        The cost of inserting or deleting a state. "auto" is half the maximum substitution cost. The default is 1,
        except that "indelslog" and a table with an `indel` column define a cost for each state.
    norm : str
        The length normalization: "none", "max", "mean", "maxlength", "gmean" or "yujianbo".
    on : str, optional
        The column to read, if it differs from the calling function's `on`.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.distance(["work", "home"], ["work", "shop", "shop"], measure=pn.OM(costs=1.5))
    2.5
    """

    name = "om"
    norm: Norm = "none"

    def __post_init__(self) -> None:
        check_choice("norm", self.norm, NORMS)
        super().__post_init__()

    @property
    def maximum(self) -> float:
        return 1.0 if self.norm in ("max", "gmean", "yujianbo") else np.inf

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        texts = targets.get_texts(self.on)
        if isinstance(self.costs, float) and (self.costs, self.indel, texts.channels) == (2, 1, 1):
            return LCS(self.norm, on=self.on).fit_scorer(targets, weights)
        return OMScorer(self, OMParameters(self.costs, self.indel, self.norm), texts, weights)


@dataclass(frozen=True, repr=False)
class OMSpell(OM):
    """Optimal Matching on spells, for `measure=`. A spell is a run of one state, and is edited as a unit.

    Parameters
    ----------
    costs : float, str or table
        The substitution cost, as for `pn.OM`.
    indel : float or "auto", optional
        The cost of inserting or deleting a state, as for `pn.OM`.
    norm : str
        The length normalization: "none", "max", "mean", "maxlength", "gmean" or "yujianbo".
    expcost : float
        The cost of each unit of a spell's duration after the first.
    on : str, optional
        The column to read, if it differs from the calling function's `on`.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.distance(["work", "home"], ["work", "work", "work", "home"], measure=pn.OMSpell(expcost=0.25))
    0.5
    """

    name = "om_spell"
    expcost: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_gap_cost("expcost")

    @property
    def maximum(self) -> float:
        return np.inf

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        parameters = OMParameters(self.costs, self.indel, self.norm, expcost=self.expcost)
        return OMSpellScorer(self, parameters, targets.get_texts(self.on), weights)


@dataclass(frozen=True, repr=False)
class OMTransitions(IndelCostMeasure):
    """Optimal Matching on transitions between consecutive states (TraMineR's OMstran), for `measure=`.

    Parameters
    ----------
    costs : float, str or table
        The substitution cost, as for `pn.OM`.
    indel : float or "auto", optional
        The cost of inserting or deleting a state, as for `pn.OM`.
    otto : float
        The weight of a transition's origin state, from 0 to 1. The transition type has weight `1 - otto`.
    on : str, optional
        The column to read, if it differs from the calling function's `on`.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.distance(["work", "home"], ["work", "work"], measure=pn.OMTransitions(otto=0.5))
    0.75
    """

    name = "om_transitions"
    otto: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_non_negative("otto", self.otto)
        if self.otto > 1:
            raise InvalidParameterError(f"otto={self.otto} is out of range; use a weight from 0 to 1")

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        parameters = OMParameters(self.costs, self.indel, otto=self.otto)
        return OMTransitionsScorer(self, parameters, targets.get_texts(self.on), weights)


@dataclass(frozen=True, repr=False)
class Hamming(SubstitutionCostMeasure):
    """Hamming distance with costs, for `measure=`: the sum of the substitution costs at each position.

    Parameters
    ----------
    costs : float, str or table
        The substitution cost, as for `pn.OM`.
    norm : str
        The length normalization: "none", "max", "mean", "maxlength", "gmean" or "yujianbo".
    on : str, optional
        The column to read, if it differs from the calling function's `on`.

    Examples
    --------
    >>> import paronym as pn
    >>> pn.distance(["work", "home"], ["home", "work"], measure=pn.Hamming(costs=1.5))
    3.0
    """

    name = "hamming"
    costs: CostSpec = field(default=1, metadata={"always_shown": True})  # A bare "hamming" is the unweighted count.
    norm: Norm = "none"

    def __post_init__(self) -> None:
        check_choice("norm", self.norm, NORMS)
        super().__post_init__()

    @property
    def maximum(self) -> float:
        return _get_positional_maximum(self.norm)

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        return HammingScorer(self, self.costs, self.norm, targets.get_texts(self.on), weights)


@dataclass(frozen=True, repr=False)
class DHD(Measure):
    """Dynamic Hamming distance, with substitution costs from the transition rates at each position."""

    name = "dhd"
    norm: Norm = "none"

    def __post_init__(self) -> None:
        check_choice("norm", self.norm, NORMS)

    @property
    def maximum(self) -> float:
        return _get_positional_maximum(self.norm)

    @property
    def is_data_dependent(self) -> bool:
        return True

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        return DynamicHammingScorer(self, self.norm, targets.get_texts(self.on), weights)


def _get_positional_maximum(norm: Norm) -> float:
    return np.inf if norm in ("none", "mean") else 1.0


@dataclass(frozen=True, repr=False)
class Euclid(Measure):
    """Euclidean distance between the state distributions in each period of `step` positions."""

    name = "euclid"
    step: int | Literal["all"] = 1

    def __post_init__(self) -> None:
        if self.step != "all":
            check_positive_int('step, unless it is "all",', self.step)

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        return DistributionScorer(self, self.step, targets.get_texts(self.on), weights)


class Chi2(Euclid):
    """Chi-squared distance: `Euclid` with each state weighted by its inverse frequency in the period."""

    name = "chi2"

    @property
    def is_data_dependent(self) -> bool:
        return True


class SVRSpell(Measure):
    """Subsequence vector representation distance, with subsequences weighted by spell duration."""

    name = "svr_spell"

    def fit_scorer(self, targets: Columns, weights: np.ndarray) -> Scorer:
        return SubsequenceScorer(self, targets.get_texts(self.on), weights)
