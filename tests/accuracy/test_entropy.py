from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linprog

from decidelang.accuracy.entropy import most_even
from decidelang.accuracy.joint import all_patterns


@pytest.mark.parametrize("tests", [3, 4, 5])
def test_feasibility_and_support_agree_with_linear_programming(tests):
    """Sparse tables put the targets on the boundary, and a nudge puts them just inside or outside it."""
    rng, results = np.random.default_rng(tests), all_patterns(tests).astype(float)
    features = np.column_stack([results, *(results[:, a] * results[:, b] for a, b in combinations(range(tests), 2))])
    targets = []
    for trial in range(45):
        cells = rng.choice(2**tests, rng.integers(2, 2 * tests + 2), replace=False)
        nudge = (trial % 3 == 0) * rng.normal(size=features.shape[1]) * 10.0 ** -rng.integers(2, 7)
        targets.append(rng.dirichlet(np.full(len(cells), 2.0)) @ features[cells] + nudge)
    tables = most_even(np.ones((len(targets), 2**tests)), features, np.array(targets))

    def most_in(cells, target):
        rows, options = np.vstack([features.T, np.ones(2**tests)]), {"primal_feasibility_tolerance": 1e-10}
        answer = linprog(-cells.astype(float), A_eq=rows, b_eq=[*target, 1], options=options)
        return -answer.fun if answer.success else None

    for table, target in zip(tables, targets):
        beyond_support = most_in(table == 0, target)
        assert (beyond_support is None) == np.isnan(table).all()
        if beyond_support is not None:
            assert table @ features == pytest.approx(target, abs=1e-10)
            assert beyond_support < 1e-9
            assert most_in(table == table[table > 0].min(), target) > 1e-12
    assert 0 < np.isnan(tables[:, 0]).sum() < (tables == 0).any(1).sum()
