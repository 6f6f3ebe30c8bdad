import enum
from decimal import Decimal

import numpy as np
import pytest

from monitor import InputError, Monitor
from monitor.core.classes import Classes


class Verdict(enum.Enum):
    SPAM = "spam"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("1", [1, 1.0, "1", " 1.0 ", True, "TRUE", "+1", "1.000000e+00", np.int8(1), np.True_]),
        ("0", [0, -0.0, "0", "0.00", False, "false", np.float32(0), Decimal("0.0")]),
        ("-1", [-1, "-1.0"]),
        ("12345678901234567890", [12345678901234567890, "12345678901234567890.0"]),
        ("007", ["007"]),
        ("2E5", ["2E5"]),
        ("NA", ["NA"]),
        ("spam", [" spam\t", np.str_("spam"), Verdict.SPAM]),
        (None, [None, "", "  ", float("nan"), "NaN", "NULL"]),
    ],
)
def test_spellings_of_one_class(name, values):
    assert {Classes().name(value) for value in values} == {name}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (0.73, "looks like a score"),
        ("0.73", "looks like a score"),
        (1e-9, "looks like a score"),
        (float("inf"), "neither text nor"),
        ([1], "neither text nor"),
        ("x" * 1001, "longer than 1,000"),
        ("\ud800", "not valid Unicode"),
    ],
)
def test_what_is_no_class(value, message):
    with pytest.raises(InputError, match=message):
        Classes().name(value)


def test_declared_classes_match_aliases_in_any_case():
    classes = Classes("FRAUD", {"fraud": [1, "chargeback"], "legit": 0})
    assert [classes.name(v) for v in (True, "ChargeBack", "0.0")] == ["fraud", "fraud", "legit"]
    assert classes.positive == "fraud"
    with pytest.raises(InputError, match=r'not among the declared classes\. Did you mean "legit"'):
        classes.name("legti")


def test_declared_classes_that_differ_only_by_case_match_exactly():
    classes = Classes(None, ["a", "A", "b"])
    assert [classes.name(v) for v in "aAB"] == ["a", "A", "b"]


def test_a_declared_class_may_look_like_a_score_or_a_gap():
    classes = Classes(None, ["4.5", "null"])
    assert (classes.name(4.5), classes.name("null"), classes.name(None)) == ("4.5", "null", None)


@pytest.mark.parametrize(
    ("declared", "message"),
    [([1, "true"], "declared twice"), ({"a": [1], "b": [1]}, "stands for both"), (["a"], "from 2")],
)
def test_contradictory_declarations_are_refused(declared, message):
    with pytest.raises(InputError, match=message):
        Classes(None, declared)


@pytest.mark.parametrize(
    ("positive", "labels", "predictions", "notice"),
    [
        ("spam", [0, 1], [0, 1], '"spam" has not been seen, only "0", "1"'),
        (None, ["Y", "N"], [1, 0], 'the labels are "N", "Y" and the predictions "0", "1"'),
        (1, [0, 1], [-1, 1], "If 0 and -1 are one class"),
        (None, [0, 1] * 99 + [99], [0, 1] * 99 + [1], 'a few outcomes have the class "99"'),
        (None, ["cat", "Cat"], ["cat", "cat"], '"Cat", "cat" differ only in letter case'),
    ],
)
def test_suspicious_classes_get_a_notice(positive, labels, predictions, notice):
    monitor = Monitor(positive)
    monitor.update_many(labels, predictions)
    (found,) = monitor.report()["notices"]
    assert notice in found
