import ast
import subprocess
import sys

from tests.support import ROOT


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def own_imports(path):
    return {name.split(".")[1] for name in imports_of(path) if name.startswith("decidelang.")}


def test_plugins_use_only_the_public_names():
    import decidelang

    sources = [path for path in (ROOT / "plugins").rglob("*.py") if {"tests", "build"}.isdisjoint(path.parts[-3:])]
    assert sources
    assert all(own_imports(path) <= set(decidelang.__all__) for path in sources)


def test_the_one_line_example_imports_nothing_heavy():
    program = (
        "import sys; from decidelang.front.cli import main;"
        "main(['--no-plugins', '-e', 'base_rate .1; test A sens .7 spec .7; combine vote A B C; compare ttb']);"
        "print(*sys.modules, file=sys.stderr)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True, cwd=ROOT)
    assert {"pandas", "scipy", "matplotlib", "prompt_toolkit", "pyarrow", "IPython"}.isdisjoint(loaded.stderr.split())
    for_data = ("files.options", "sources.reading", "engine.learner")
    assert {f"decidelang.{name}" for name in for_data}.isdisjoint(loaded.stderr.split())
