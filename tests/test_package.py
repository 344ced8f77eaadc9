"""The package as a whole: its layers, its public surface, and how it installs."""

import ast
import inspect
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import exact_bayes
from exact_bayes.fbst import NAMED_TESTS
from tests.structure import modules

ROOT = Path(__file__).parent.parent
LAYERS = [
    "loading",
    "exact",
    "data",
    "numerics",
    "models",
    "entropy",
    "belief",
    "partitions",
    "fbst",
    "batch",
    "checking",
    "documents",
]
TOP = ["cli", "plot", "__main__", "__init__"]


def run(*command, **options):
    return subprocess.run(
        command, check=True, capture_output=True, encoding="utf-8", **options
    ).stdout


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{node.module} is a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.slow
def test_imports_point_down_the_layers():
    for module, tree in modules().items():
        layer = module.partition(".")[0]
        if layer not in TOP:
            used = {
                name.split(".")[1] for name in imported(tree) if name.startswith("exact_bayes.")
            }
            assert used <= set(LAYERS[: LAYERS.index(layer) + 1]), module


def test_heavy_libraries_load_only_when_needed():
    code = """if True:
        import sys, exact_bayes
        print("sympy" in sys.modules)
        heavy = {"numpy", "scipy", "z3", "matplotlib", "narwhals"}
        ev = exact_bayes.hardy_weinberg([5, 5, 10])
        ev.value, repr(exact_bayes.solve_split(0.2, [0.9, 0.1]))
        print(sorted(heavy & set(sys.modules)))
        repr(ev)
        print(sorted(heavy & set(sys.modules)))
    """
    assert run(sys.executable, "-c", code).split() == ["False", "[]", "['numpy']"]


def test_the_top_level_offers_each_packages_public_names():
    for package, names in exact_bayes._PUBLIC.items():
        listed = [*names.split(), *(NAMED_TESTS if package == "fbst" else ())]
        assert sorted(listed) == sorted(import_module(f"exact_bayes.{package}").__all__)
    assert dir(exact_bayes) == sorted([*exact_bayes.__all__, "plot"])
    with pytest.raises(AttributeError, match="no_such_name"):
        exact_bayes.no_such_name  # noqa: B018


def test_help_shows_an_example_for_every_public_name():
    modules = [exact_bayes, exact_bayes.batch, exact_bayes.belief, exact_bayes.plot]
    bare = [
        f"{module.__name__}.{name}"
        for module in modules
        for name in dir(module)
        if ">>>" not in (inspect.getdoc(getattr(module, name)) or "")
    ]
    assert not bare


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_and_runs_outside_the_checkout(source, tmp_path):
    project = tmp_path / "project"
    shutil.copytree(
        ROOT / "exact_bayes", project / "exact_bayes", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, project)
    run(sys.executable, "-m", "venv", tmp_path / "env")
    pip = tmp_path / "env" / "bin" / "pip"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, project)
        (target,) = tmp_path.glob("*.whl")
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Add the package"]):
            run("git", *words, cwd=project)
        target = f"git+{project.as_uri()}"
    run(pip, "install", target)
    shutil.rmtree(project)
    assert "p10 = 1/5" in run(pip.with_name("exact-bayes"), cwd=tmp_path)
    assert "0.894955398365939" in run(pip.with_name("python"), "-m", "exact_bayes", cwd=tmp_path)
    notes = tmp_path / "notes.tex"
    notes.write_text(r"\begin{align} (x + 1)^2 &= x^2 + 2x + 1 \\ &= x (x + 2) + 1 \end{align}")
    assert "2 proved" in run(pip.with_name("exact-bayes"), "proofread", notes.name, cwd=tmp_path)
    assert list((tmp_path / "env").glob("lib/*/site-packages/exact_bayes/py.typed"))


@pytest.mark.slow
def test_first_calls_from_many_threads_at_once():
    code = """if True:
        from concurrent.futures import ThreadPoolExecutor
        import mpmath, exact_bayes as eb
        calls = [
            lambda: eb.hardy_weinberg([5, 5, 10], digits=5).value,
            lambda: eb.evalue(eb.Beta(6, 1), "p = 0.4").exact,
            lambda: eb.evalue(eb.Density("x^5", {"x": (0, 1)}), "x = 0.4", digits=4).value,
            lambda: eb.solve_split("1/5", [0.9, 0.025], where="p[0] <= 0.5")[0],
            lambda: eb.Partition([0.4, 0.2]).update("11111")[1],
            lambda: eb.check("x^2 + 1 >= 2x").status,
        ]
        print(*ThreadPoolExecutor(6).map(lambda call: call(), calls), mpmath.mp.dps)
    """
    expected = "0.086269 64/15625 0.004096 1/5 1/33 proved 15"
    assert run(sys.executable, "-c", code, timeout=120).strip() == expected
