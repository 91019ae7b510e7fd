"""The shape that docs/architecture.md describes."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from helpers import ROOT

SOURCE, PACKAGE = ROOT / "orangecontrib" / "doubt", "orangecontrib.doubt"
LAYERS = ["core", "engines", "orange", "scikit", "api", "auditing", "warming", "widgets", "batch"]
PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}


def imports_of(module):
    """Those inside functions count too."""
    package = module if PATHS[module].stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(PATHS[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield name if (name := f"{source}.{alias.name}") in PATHS else source


IMPORTS = {module: set(imports_of(module)) for module in PATHS if module != PACKAGE}


def layer(module):
    return LAYERS.index(module.split(".")[2])


def test_there_is_no_import_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) > len(IMPORTS)


def test_imports_point_downward():
    upward = [
        (module, other)
        for module, others in IMPORTS.items()
        for other in others & IMPORTS.keys()
        if layer(other) > layer(module)
    ]
    assert upward == []


def test_the_core_and_the_engines_need_neither_orange_nor_qt():
    low = (others for module, others in IMPORTS.items() if layer(module) <= LAYERS.index("engines"))
    libraries = {other.split(".")[0] for others in low for other in others}
    assert "numpy" in libraries and not libraries & {"Orange", "AnyQt", "orangewidget"}
