"""Where `help` still looks for the habits."""

from decidelang.advice.r_habits import habits

__all__ = ["habits"]
