"""The Python UDFs that the macros call. Each SQL name has the prefix `pn_python_`."""

from paronym.duckdb_functions import interrupts, prediction_functions, row_functions, scalar_functions, value_functions
from paronym.duckdb_functions.udf import Udf
from paronym.io.from_duckdb import ArrowVector


def _install_sigint_handler(constant: ArrowVector) -> ArrowVector:
    # DuckDB folds constants during planning, on the caller's thread; only the main thread can set a signal handler.
    interrupts.install_sigint_handler()
    return constant


def list_udfs() -> dict[str, Udf]:
    return {
        "install_sigint_handler": Udf(_install_sigint_handler, "BOOLEAN", "this function"),
        "cache_fit": Udf(scalar_functions.cache_fit_lists, "VARCHAR", "pn_distance"),
        "fold": Udf(scalar_functions.fold_vector, "VARCHAR", "pn_distance"),
        "normalize": Udf(scalar_functions.normalize_vector, "VARCHAR", "pn_distance"),
        "distance": Udf(scalar_functions.compute_vector_distances, "DOUBLE", "pn_distance"),
        "list_measure_columns": Udf(scalar_functions.list_measure_columns, "VARCHAR[]", "pn_dedupe_rows"),
        "transliterate": Udf(scalar_functions.transliterate_vector, "VARCHAR", "the rule latin"),
        "phonetic": Udf(scalar_functions.encode_phonetic_vector, "VARCHAR", "pn_phonetic"),
        "pairs": value_functions.run_pn_pairs,
        "join": value_functions.run_pn_join,
        "dedupe": value_functions.run_pn_dedupe,
        "clusters": value_functions.run_pn_clusters,
        "predict": prediction_functions.run_pn_predict,
        "predict_rows": prediction_functions.run_pn_predict_rows,
        "group_shares": prediction_functions.run_pn_group_shares,
        "join_rows": row_functions.run_pn_join_rows,
        "match": row_functions.run_pn_match,
        "dedupe_rows": row_functions.run_pn_dedupe_rows,
        "infer_types": row_functions.run_pn_infer_types,
        "representatives": row_functions.run_pn_representatives,
        "discrepancy": row_functions.run_pn_discrepancy,
    }
