"""`MatchModel`: the parameters that `pn.match` and `pn.dedupe` learn, for inspection and reuse."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from paronym.errors import InvalidParameterError
from paronym.nodes import Comparison
from paronym.normalization import Rules
from paronym.options import MemoryLimit, add_option_docs
from paronym.pairs import Pairs
from paronym.record_linkage.evidence import build_evidence_frame
from paronym.record_linkage.model_format import StoredModel, build_weights_frame, read_model, write_model
from paronym.record_linkage.pipeline import LinkageOptions, build_scorer, read_records, read_tables
from paronym.runtime.parallel import ExecutorLike
from paronym.search import Execution
from paronym.tables import By, On, TableLike, ensure_list


@dataclass(frozen=True, eq=False, repr=False)
class MatchModel:
    """The column types and the learned match weights, for `model=` of `pn.match` and `pn.dedupe`.

    `MatchModel.fit` and `MatchModel.load` create one. It contains weights, but no values from the tables.
    """

    _stored: StoredModel

    @classmethod
    @add_option_docs
    def fit(
        cls,
        table: TableLike,
        right: TableLike | None = None,
        *,
        on: On | None = None,
        right_on: On | None = None,
        types: Mapping[str, str] | None = None,
        null_values: Sequence[str] = (),
        normalize: str | Rules = "fold",
        by: By = None,
        labels: TableLike | None = None,
        memory_limit: MemoryLimit = None,
        executor: ExecutorLike | None = None,
    ) -> MatchModel:
        """Learn the weights, as `pn.dedupe` does from one table and `pn.match` from two.

        Parameters
        ----------
        table, right : table
            The table, and optionally a second one to match it to.
        on : str or list of str
            The columns to compare, one by one.
        {shared}

        Returns
        -------
        MatchModel
            The fitted model.

        Examples
        --------
        >>> import paronym as pn
        >>> people = {"name": ["Ann", "Anne", "Bo"], "city": ["Leeds", "Leeds", "Hull"], "born": [1990, 1990, 1971]}
        >>> pn.MatchModel.fit(people, on=["name", "city", "born"]).weights.columns
        ['column', 'level', 'm', 'u', 'weight']
        """
        comparison = Comparison(on=on, right_on=right_on, normalize=normalize, by=by)
        records = read_records(read_tables(table, right), LinkageOptions(comparison, types, null_values, labels=labels))
        scorer = build_scorer(records, None, Execution(memory_limit=memory_limit, executor=executor))
        return cls(StoredModel(records.schema, scorer.parameters, right_on))

    @property
    def columns(self) -> list[str]:
        """The compared columns, as named in the first table."""
        return self._stored.schema.columns

    @property
    def types(self) -> dict[str, str]:
        """The type of each compared column."""
        return dict(zip(self.columns, self._stored.schema.types, strict=True))

    @property
    def weights(self) -> pl.DataFrame:
        """The match weight of each `column` and comparison `level`.

        `m` and `u` are the probabilities of the level among matches and non-matches, and `weight` is log2(m / u), so
        each bit doubles the odds of a match. "equal" shows the typical weight; a rare value gets more and a frequent
        one less. A title is scored by a pretrained network, so it is not listed.
        """
        return build_weights_frame(self._stored.schema, self._stored.parameters.weights)

    def evidence(self, table: TableLike, right: TableLike | None = None, *, rows: tuple[int, int]) -> pl.DataFrame:
        """Break down the match weight of two rows by column.

        Parameters
        ----------
        table, right : table
            The complete tables, which determine the frequency of each value.
        rows : (int, int)
            The zero-based indices of the two rows. With two tables, the second is a row of `right`.

        Returns
        -------
        polars.DataFrame
            The prior, and then a row for each `column` with the two values (`a`, `b`), their `level` and its
            `weight` in bits. A last row appears if the pair could be relatives, neighbors or the like. The weights
            sum to log2 of the pair's odds, before normalization over competing candidates.
        """
        records = read_records(read_tables(table, right), apply_model(self, LinkageOptions(Comparison())))
        source, target = sorted(records.get_record_index(rows[side], is_target=bool(side)) for side in (0, 1))
        # A labeled pair is always a candidate.
        records = replace(
            records, labels=Pairs(np.array([source], np.uint32), np.array([target], np.uint32), np.zeros(1))
        )
        scorer = build_scorer(records, self._stored.parameters, Execution())
        indices = np.flatnonzero((scorer.vectors.sources == source) & (scorer.vectors.targets == target))
        return build_evidence_frame(scorer, indices, rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as Parquet and JSON.

        Parameters
        ----------
        path : path
            A new directory, or one that contains an earlier `MatchModel`.
        """
        write_model(path, self._stored)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a model that `save` wrote.

        Parameters
        ----------
        path : path
            The model directory.

        Returns
        -------
        MatchModel
            The loaded model.
        """
        return cls(read_model(path))

    def __repr__(self) -> str:
        return f"MatchModel of {', '.join(f'{name} ({type_name})' for name, type_name in self.types.items())}"


def apply_model(model: MatchModel | None, options: LinkageOptions) -> LinkageOptions:
    """Take the types, normalization and parameters from `model`, and its columns unless `on` is set."""
    if model is None:
        return options
    if not isinstance(model, MatchModel):
        raise InvalidParameterError(f"model={model!r} is not a pn.MatchModel; open a saved one with pn.MatchModel.load")
    (schema, parameters, right_on), comparison = model._stored, options.comparison
    if comparison.normalize not in ("fold", schema.rules):
        raise InvalidParameterError(f"normalize={comparison.normalize!r} differs from the model's rules; omit it")
    types = {name.casefold(): type_name for name, type_name in model.types.items()}
    if options.types and any(types.get(name.casefold()) != type_name for name, type_name in options.types.items()):
        raise InvalidParameterError(f"types={options.types!r} differs from the model's types, {model.types}; omit it")

    if comparison.on is None:
        comparison = replace(comparison, on=schema.columns, right_on=comparison.right_on or right_on)
    else:
        comparison = _order_columns(comparison, schema.columns)
    return replace(
        options, comparison=replace(comparison, normalize=schema.rules), schema=schema, parameters=parameters
    )


def _order_columns(comparison: Comparison, model_columns: list[str]) -> Comparison:
    """Put the columns in the model's order: by name, and any renamed ones by position."""
    on, right_on = ensure_list(comparison.on), ensure_list(comparison.right_on or comparison.on)
    if not len(on) == len(right_on) == len(model_columns):
        return comparison  # Reading the columns reports the mismatch.
    names, expected = ([str(name).strip().casefold() for name in side] for side in (on, model_columns))
    if len(set(names)) < len(names) or len(set(expected)) < len(expected):
        return comparison  # A repeated name is ambiguous.
    renamed = (index for index, name in enumerate(names) if name not in expected)
    order = [names.index(name) if name in names else next(renamed) for name in expected]
    return replace(comparison, on=[on[index] for index in order], right_on=[right_on[index] for index in order])
