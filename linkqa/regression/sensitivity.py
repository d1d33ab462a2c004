"""How a corrected fit would move if precision were elsewhere in its interval."""

from dataclasses import replace

import numpy as np
from scipy import optimize

from linkqa.core.arrays import Floats
from linkqa.regression.rates import Rates


def shift_rates(rates: Rates, change: float) -> Rates:
    """The rates with `change` added to the links' overall precision, or as much as can be.

    Reviewed links stay as they are. Each stratum takes a share in proportion to its size and to
    the variance of its rate, which is the likeliest way for the total to be off.
    """
    sizes, rate = rates.open_links()
    pace = sizes * rates.variance
    if not change or not pace.any():
        return rates

    def moves(distance: float) -> Floats:
        return np.clip(rate + distance * pace, 0, 1) - rate

    def shortfall(distance: float) -> float:
        return float(sizes @ moves(distance) / len(rates.right)) - change

    distance = float(np.sign(change) / pace[pace > 0].min())
    if shortfall(distance) * change > 0:
        distance = optimize.brentq(shortfall, 0, distance, xtol=1e-300, rtol=1e-12, maxiter=500)
    right = rates.right + moves(distance)[rates.stratum] * ~rates.reviewed
    return replace(rates, right=np.clip(right, 0, 1))
