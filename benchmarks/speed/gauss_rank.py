"""`GaussRank` against scikit-learn's `QuantileTransformer`."""

import numpy as np
from sklearn.preprocessing import QuantileTransformer
from timing import best_time

from blindfit import GaussRank


def measure(data):
    X = np.random.default_rng(0).lognormal(size=(1_000_000, 20))
    ours, theirs = GaussRank(), QuantileTransformer(output_distribution="normal", random_state=0)

    def seconds(transformer, method):
        return best_time(lambda: getattr(transformer, method)(X), repeats=2)

    return [
        {
            "what": f"GaussRank `{method}`, 1,000,000 x 20: speed",
            "ratio": seconds(theirs, method) / seconds(ours, method),
            "against": "QuantileTransformer",
        }
        for method in ("fit_transform", "transform")
    ]
