import re
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from decidelang import Decisions, Form, NotApplicable, hookimpl, model, rule
from decidelang.testing import check_model, check_plugin, check_rule
from tests.support import Script

REGISTRY = Script().session.registry
CALLS = count()


def documented(decorator, function, **declared):
    function.__doc__ = "Some help."
    return decorator(name="mine", **declared)(function)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *((name, {}) for name in REGISTRY.rules if name != "at_least"),
        ("at_least", {"k": 2}),
        ("vote", {"tie": "inconclusive"}),
    ],
)
def test_the_built_in_rules_conform(name, arguments):
    check_rule(REGISTRY.rules[name], **arguments)


@pytest.mark.parametrize(
    ("name", "arguments"), [*((name, {}) for name in REGISTRY.models), ("scatter", {"pair": ["X1", "X2"]})]
)
def test_the_built_in_models_conform(name, arguments):
    check_model(REGISTRY.models[name], **arguments)


def first(patterns):
    return patterns[:, 0]


def never_applies(train, costs):
    raise NotApplicable("No.")


def changes_costs(train, costs):
    costs.tests[:] = 0
    return first


FIXED, GAPS = {"learns": False}, {"learns": False, "handles_missing": True}


@pytest.mark.parametrize(
    ("function", "declared", "told"),
    [
        (lambda t, c: lambda p: p, FIXED, "wrong shape"),
        (lambda t, c: lambda p: p.sum(1), FIXED, "not 1 (positive)"),
        (lambda t, c: 1 / 0, FIXED, "ZeroDivisionError"),
        (lambda t, c, k: first, FIXED, "needs its argument `k`"),
        (never_applies, FIXED, "does not apply to any"),
        (changes_costs, FIXED, "changes the costs"),
        (lambda t, c: lambda p: np.random.default_rng(next(CALLS)).random(len(p)) < 0.5, {}, "must not use chance"),
        (lambda t, c: lambda p: p.sum(1) > p.sum(1).mean(), FIXED, "which others it is asked about"),
        (lambda t, c: lambda p: Decisions(p.all(1), (p * 0 + np.arange(p.shape[1])) == 0), FIXED, "as not used"),
        (lambda t, c: lambda p: p[:, t.sens.argmax()], FIXED, "declares learns=False"),
        (lambda t, c: lambda p: p.mean(1) > c.threshold, FIXED, "declares learns=False"),
        (lambda t, c: first, {}, "Declare learns=False"),
        (lambda t, c: lambda p: p[:, t.sens.argmax()], {"batched": True}, "batched=True"),
        (lambda t, c: lambda p: p.mean(1) > t.base_rate.mean(), {"batched": True}, "differently on a batch"),
        (lambda t, c: lambda p: (p == 1).any(1), GAPS, "as a negative one"),
        (lambda t, c: lambda p: p.any(1), GAPS, "as a positive one"),
        (lambda t, c: lambda p: p.sum(1) >= 2, GAPS, "no filling of the missing results"),
    ],
)
def test_a_faulty_rule_fails(function, declared, told):
    with pytest.raises(AssertionError, match=f"`mine` .*{re.escape(told)}"):
        check_rule(documented(rule, function, **declared))


def cues(cases):
    return cases.cues


def peeks(train):
    shift = 0 if train.composite is None else train.composite.mean()
    return lambda cases: cases.cues + shift


@pytest.mark.parametrize(
    ("function", "declared", "told"),
    [
        (lambda t: lambda c: c.cues.T, FIXED, "wrong shape"),
        (lambda t: lambda c: np.log(c.cues), FIXED, "missing or infinite"),
        (lambda t: lambda c: c.cues + next(CALLS), FIXED, "must not use chance"),
        (lambda t: lambda c: c.cues - c.cues.mean(0), FIXED, "from the other cases"),
        (lambda t: lambda c: c.cues + t.composite.mean(), FIXED, "as it declares learns=False"),
        (peeks, FIXED, "depend on `train.composite`"),
        (lambda t: cues, {}, "Declare learns=False"),
        (lambda t: lambda c: c.cues - t.cues.mean(0), {"batched": True}, "different features for a batch"),
        (lambda t: Form(cues, rescale=lambda ratings: (ratings * 2, np.exp)), FIXED, "back to what they were"),
    ],
)
def test_a_faulty_model_fails(function, declared, told):
    with pytest.raises(AssertionError, match=f"`mine` .*{re.escape(told)}"):
        check_model(documented(model, function, **declared))


def test_what_is_not_a_documented_rule_fails():
    with pytest.raises(AssertionError, match="not decorated with @rule"):
        check_rule(first)
    with pytest.raises(AssertionError, match="no docstring"):
        check_rule(rule(name="mine")(lambda train, costs: first))


def test_a_whole_plugin():
    def plugin(*rules):
        return SimpleNamespace(decidelang_rules=hookimpl(lambda: rules))

    needs_k = documented(rule, lambda train, costs, k: lambda patterns: patterns.sum(1) >= k, learns=False)
    check_plugin(plugin(needs_k), mine={"k": 2})
    for module, arguments, told in [
        (plugin(needs_k), {}, "needs its argument"),
        (plugin(needs_k), {"mien": {"k": 2}}, "nothing called `mien`"),
        (plugin(REGISTRY.rules["vote"]), {}, "already in use"),
        (plugin(), {}, "no rule, model, method or statement"),
    ]:
        with pytest.raises(AssertionError, match=told):
            check_plugin(module, **arguments)
