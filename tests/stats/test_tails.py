import pytest
from scipy import stats

from decidelang.stats.tails import t_quantile, two_sided_p


@pytest.mark.parametrize("df", [1e4, 9e6, 2e7, 2e15, 6e59])
def test_very_many_degrees_of_freedom(df):
    assert t_quantile(0.95, df) == pytest.approx(stats.t.ppf(0.975, min(df, 1e9)), rel=1e-6)
    assert two_sided_p(2.0, df) == pytest.approx(2 * stats.t.sf(2, min(df, 1e9)), rel=1e-5)
