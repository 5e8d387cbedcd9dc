"""sequenzo's benchmark jobs. Each function prepares its input untimed, and returns the call to time."""

import numpy as np
import pandas as pd
import sequenzo
from sequenzo.big_data.clara.clara import clara
from sequenzo.clustering import KMedoids
from sequenzo.discrepancy_analysis import single_factor_association


def make_frame(sequences):
    return pd.DataFrame(sequences).rename(columns=str).reset_index(names="id")


def read_frame(frame, states):
    return sequenzo.SequenceData(frame, time=list(frame.columns[1:]), states=states, id_col="id")


def prepare_reading(sequences, states):
    frame = make_frame(sequences)

    def read_sequences():
        read_frame(frame, states)

    return read_sequences


def prepare_matrix(sequences, states, options):
    sequence_data = read_frame(make_frame(sequences), states)
    return lambda: np.asarray(sequenzo.get_distance_matrix(sequence_data, **options))


def prepare_pam(matrix, k, weights):
    return lambda: np.asarray(KMedoids(matrix, k, weights=weights, method="PAMonce"))


def prepare_discrepancy(matrix, groups):
    def compute_statistics():
        result = single_factor_association(matrix, groups, R=1000)
        return [float(result["pseudo_f"]), float(result["pseudo_r2"])]

    return compute_statistics


def prepare_clara(sequences, states, k, options):
    sequence_data = read_frame(make_frame(sequences), states)

    def compute_labels():
        result = clara(
            sequence_data, R=5, sample_size=200, kvals=range(k, k + 1), criteria=["distance"], dist_args=options
        )
        return result["clustering"].iloc[:, -1].to_numpy()

    return compute_labels
