"""The four hooks. Built-in rules, models, methods and statements come in through them like anyone's."""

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


@hookspec
def decidelang_statements() -> Iterable[object]:
    """Return the plugin's statements: functions decorated with `decidelang.statement`."""
    return ()
