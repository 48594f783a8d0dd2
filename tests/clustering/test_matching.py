import numpy as np

from app.clustering.matching import by_size, match, moves


def test_numbers_follow_size_then_first_appearance():
    assert by_size(np.array([2, 0, 1, 1, 1, 0, 2])).tolist() == [3, 1, 2]


def test_matched_groups_keep_their_numbers_whatever_their_size():
    labels = np.array([0, 0, 0, 0, 1, 1, 2, 2, 2])
    previous = np.array([7, 7, -1, 2, 1, 1, 2, 2, 2])
    assert match(labels, previous).tolist() == [7, 1, 2]


def test_the_larger_part_of_a_split_keeps_the_number():
    labels = np.array([0, 0, 1, 1, 1, 2])
    previous = np.array([1, 1, 1, 1, 1, 2])
    assert match(labels, previous).tolist() == [3, 1, 2]
    assert match(labels, previous, highest=5).tolist() == [6, 1, 2]


def test_a_slight_overlap_is_no_match():
    labels = np.repeat([0, 0, 1, 1, 2], [20, 4, 1, 6, 20])
    previous = np.repeat([1, 2, 2, 3, 3], [20, 4, 1, 6, 20])
    assert match(labels, previous).tolist() == [1, 4, 3]


def test_without_history_numbers_follow_size():
    assert match(np.array([0, 1, 1]), np.full(3, -1)).tolist() == [2, 1]


def test_moves_count_rows_known_on_both_sides():
    table = moves(np.array([1, 1, 1, 2, -1]), np.array([1, 1, 2, 2, 2]))
    assert table.to_pydict() == {"from": [1, 1, 2], "to": [1, 2, 2], "count": [2, 1, 1]}
