"""string_grouper's benchmark jobs. It makes its own n-grams, so the calls return no result to compare."""

import pandas as pd
import string_grouper


def prepare_self_join(names, options):
    series = pd.Series(names)

    def match_strings():
        string_grouper.match_strings(series, **options)

    return match_strings


def prepare_best_match(targets, queries, options):
    series = pd.Series(targets), pd.Series(queries)

    def match_most_similar():
        string_grouper.match_most_similar(*series, **options)

    return match_most_similar
