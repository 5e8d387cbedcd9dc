"""k-nearest-neighbor classification of names and sequences, with hard or soft labels."""

from paronym.knn.estimator import KNN
from paronym.knn.evaluation import Evaluation, evaluate, popular
from paronym.knn.preprocessing import shares, split
from paronym.knn.voting import vote
