import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest

from jitsne._input.labels import checked_labels

NAN = np.nan


@pytest.mark.parametrize(
    "y",
    [
        ["b", "a", None, "b"],
        ["b", "a", NAN, "b"],
        [7, 0, -1, 7],
        np.array([7, 0, NAN, 7]),
        np.array([[7], [0], [-1], [7]]),
        np.ma.array([7, 0, 3, 7], mask=[0, 0, 1, 0]),
        [True, False, None, True],
        pd.array([7, 0, None, 7]),
        pd.Series(["b", "a", None, "b"], dtype="string"),
        pd.Series([0.5, 0.25, None, 0.5], dtype="category"),
        pd.DataFrame({"y": ["b", "a", None, "b"]}),
        pl.Series(["b", "a", None, "b"]),
        pyarrow.array([7, 0, None, 7]),
    ],
)
def test_classes_and_gaps_in_any_container(y):
    labels = checked_labels(y, 4, "auto")
    np.testing.assert_array_equal(labels.values, [0, 1, NAN, 0])
    assert len(labels.classes) == 2


@pytest.mark.parametrize(
    ("y", "target_type"),
    [
        ([2.5, -1, None, 3], "auto"),
        ([2, -1, NAN, 3], "numbers"),
        (np.array(["2021", "2020", "NaT", "2022"], "M8[ns]"), "auto"),
        (pd.Series(pd.to_datetime(["2021", "2020", None, "2022"], utc=True)), "auto"),
    ],
)
def test_numbers_keep_their_order_and_minus_one_is_a_number(y, target_type):
    values, classes = checked_labels(y, 4, target_type)
    assert classes is None
    assert values.argsort().tolist() == [1, 0, 3, 2]
    assert np.isnan(values).sum() == 1


def test_fractions_can_be_declared_classes():
    assert checked_labels([0.5, 1.5, 0.5], 3, "classes").classes == [0.5, 1.5]


@pytest.mark.parametrize(
    ("y", "target_type", "message"),
    [
        (None, "auto", "requires y"),
        (np.zeros(49), "auto", "one label for each row"),
        (np.eye(50), "auto", "not a column for each class"),
        (np.full(50, -1), "auto", "Every label"),
        (np.arange(50), "auto", "target_type='numbers'"),
        (["a", "b"] * 25, "numbers", "must hold numbers"),
        (pd.Series([[1], [1, 2]] * 25), "auto", "more than one label"),
    ],
)
def test_mistakes_are_named(y, target_type, message):
    with pytest.raises((TypeError, ValueError), match=message):
        checked_labels(y, 50, target_type)


def test_later_rows_keep_the_numbering_and_may_bring_classes():
    labels = checked_labels(["a", "b"], 2, "auto").followed_by(
        ["c", None, "a"], 3, "auto"
    )
    np.testing.assert_array_equal(labels.values, [0, 1, 2, NAN, 0])


def test_classes_of_minus_one_and_one_get_a_warning():
    with pytest.warns(UserWarning, match="-1 means unknown"):
        checked_labels([-1, 1, -1, 1], 4, "auto")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([1, 2], ["1"]),
        (["1", "2"], [1]),
        (["a", "b"], [b"a"]),
        ([1, 2], [1.5]),
        ([True, False], ["True"]),
    ],
)
def test_later_labels_of_another_type_are_refused(old, new):
    with pytest.raises(ValueError, match="of another type"):
        checked_labels(old, 2, "auto").followed_by(new, 1, "auto")


def test_later_numbers_of_another_dtype_are_the_same_classes():
    labels = checked_labels([1, 2], 2, "auto")
    later = labels.followed_by(np.array([2, 3, NAN], np.float32), 3, "auto")
    np.testing.assert_array_equal(later.values, [0, 1, 1, 2, NAN])


def test_classes_in_another_precision_are_no_new_classes():
    tenths = np.arange(30) % 3 / 10
    for old, new in (tenths, np.float32(tenths)), (np.float32(tenths), tenths):
        labels = checked_labels(old, 30, "classes")
        assert len(labels.followed_by(new + 0.05, 30, "classes").classes) == 6
        with pytest.raises(ValueError, match="another type"):
            labels.followed_by(new, 30, "classes")
