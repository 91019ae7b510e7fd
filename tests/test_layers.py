"""The shape that docs/architecture.md describes."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from helpers import ROOT

SOURCE, PACKAGE = ROOT / "orangecontrib" / "doubt", "orangecontrib.doubt"
#: From the bottom up. A module belongs to the first that its name starts with.
LAYERS = [
    *(f"core.{name}" for name in ("util", "model", "features", "search", "explain")),
    *(f"core.{name}" for name in ("recourse", "evaluate", "audit")),
    "core", "engines", "adapters", "api", "auditing", "warming", "presenters", "widgets", "batch",
]  # fmt: skip
PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}
TREES = {module: ast.parse(path.read_text(encoding="utf-8")) for module, path in PATHS.items()}


def folder(module):
    return module if PATHS[module].stem == "__init__" else module.rpartition(".")[0]


def imports_of(module):
    """Those inside functions count too."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), folder(module))
            for alias in node.names:
                yield name if (name := f"{source}.{alias.name}") in PATHS else source


IMPORTS = {module: set(imports_of(module)) for module in PATHS if module != PACKAGE}


def layer(module):
    inside = f"{module.removeprefix(PACKAGE)}."
    return next(index for index, name in enumerate(LAYERS) if inside.startswith(f".{name}."))


def libraries_up_to(name):
    low = (others for module, others in IMPORTS.items() if layer(module) <= LAYERS.index(name))
    return {other.split(".")[0] for others in low for other in others}


def test_there_is_no_import_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) > len(IMPORTS)


def test_no_folders_import_each_other_even_by_way_of_a_third():
    folders = {folder(module): set() for module in IMPORTS}
    for module, others in IMPORTS.items():
        folders[folder(module)] |= {folder(other) for other in others & PATHS.keys()}
        folders[folder(module)].discard(folder(module))
    assert len(list(TopologicalSorter(folders).static_order())) == len(folders)


def test_imports_point_downward():
    upward = [
        (module, other)
        for module, others in IMPORTS.items()
        for other in others & IMPORTS.keys()
        if layer(other) > layer(module)
    ]
    assert upward == []


def test_no_folder_holds_more_than_twenty_files():
    counts = Counter(path.parent for path in (*PATHS.values(), *(ROOT / "tests").rglob("*.py")))
    assert {place for place, count in counts.items() if count > 20} == set()


def test_the_core_and_the_engines_need_no_orange_and_the_presenters_no_qt():
    assert "numpy" in libraries_up_to("engines") and "Orange" not in libraries_up_to("engines")
    assert not libraries_up_to("presenters") & {"AnyQt", "orangewidget", "pyqtgraph"}
