"""The three hooks. Built-in rules, models and methods come in through them like anyone's."""

from collections.abc import Iterable

import pluggy

GROUP = "decidelang"

hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def decidelang_rules() -> Iterable[object]:
    """Return the plugin's rules: functions decorated with `decidelang.rule`."""
    return ()


@hookspec
def decidelang_models() -> Iterable[object]:
    """Return the plugin's models of judgment: functions decorated with `decidelang.model`."""
    return ()


@hookspec
def decidelang_methods() -> Iterable[object]:
    """Return the plugin's methods for `formula`: functions decorated with `decidelang.method`."""
    return ()
