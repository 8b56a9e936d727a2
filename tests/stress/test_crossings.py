import pytest

from tests.stress.crossings import OTHER_WAYS, QUESTIONS, check, crossing_of


@pytest.mark.parametrize("seed", range(len(QUESTIONS) * len(OTHER_WAYS)))
def test_two_ways_of_asking_agree(seed, tmp_path):
    crossing = crossing_of(seed)
    refusal = check(crossing, tmp_path)
    assert refusal is None or (refusal.remedy and crossing.features), crossing


@pytest.mark.parametrize("seed", [50794, 51169])
def test_copies_within_a_cluster_narrow_no_calibration_slope_under_weights(seed, tmp_path):
    assert check(crossing_of(seed), tmp_path) is None
