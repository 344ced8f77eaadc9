"""No modules import each other in a circle, and no package reads another's private names."""

import ast
from collections import Counter

import exact_bayes
from exact_bayes.fbst import NAMED_TESTS
from tests.structure import import_cycles, modules, private_reads, unlocked_loads


def parsed(sources):
    return {name: ast.parse(source) for name, source in sources.items()}


def test_no_import_cycles():
    assert not import_cycles(modules())


def test_no_reads_of_another_packages_private_names():
    assert not private_reads(modules())


def test_packages_that_import_their_own_modules_load_under_the_top_level_lock():
    assert not unlocked_loads(modules(), [*exact_bayes._PUBLIC, "batch", "belief", "plot"])
    sources = {
        "p": "from exact_bayes.p.a import f",
        "p.a": "def f():\n    from exact_bayes.q.b import g",
        "q": "from exact_bayes.q.b import g",
        "q.b": "",
    }
    assert unlocked_loads(parsed(sources), ["p", "q"]) == {("p", "q")}


def test_a_cycle_through_a_function_counts_and_one_for_types_does_not():
    sources = {
        "p.a": "from exact_bayes.p.b import f",
        "p.b": "def f():\n    from exact_bayes.p import a, c",
        "p.c": "if TYPE_CHECKING:\n    from exact_bayes.p.a import A",
    }
    assert import_cycles(parsed(sources)) == {("p.a", "p.b")}


def test_each_way_to_a_private_name_is_seen():
    sources = {
        "p.a": "class A:\n    _w: int\n    _x = 1\n    def _y(self):\n        self._z = 2",
        "p.b": "from exact_bayes.p.a import _f\nA()._x",
        "q.c": "from exact_bayes.p.a import _f\na._w, f(_x=1), hasattr(a, '_y'), vars(a)['_z']",
    }
    assert private_reads(parsed(sources)) == {"q.c": {"_f", "_w", "_x", "_y", "_z"}}


def test_every_test_marked_as_named_is_offered():
    marked = {
        node.name
        for tree in modules().values()
        for node in tree.body
        if "named_test" in map(ast.unparse, getattr(node, "decorator_list", ()))
    }
    assert marked == set(NAMED_TESTS) <= set(exact_bayes.__all__)


def test_each_type_name_has_one_meaning():
    nodes = (node for tree in modules().values() for node in tree.body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1 and not name.startswith("_")]
