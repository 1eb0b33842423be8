"""Imports run one way: down the floors of the map in docs/contributing.md, and never in a circle."""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "l1logreg"
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py*")
    if path.suffix in (".py", ".pyi")
}


def floors():
    """Return the height of each name in the map's table. A name that it lacks is on the ground, at 0."""
    table = (ROOT / "docs/contributing.md").read_text("utf-8").split("| floor | job |")[1].split("\n\n")[0]
    rows = [re.findall(r"`(\w+)", row.split("|")[1]) for row in table.splitlines()[2:]]
    return {name: height for height, names in enumerate(reversed(rows)) for name in names}


def imports_of(module, nodes):
    """Yield the package's modules that the statements among `nodes` import."""
    package = module if MODULES[module].stem == "__init__" else module.rpartition(".")[0]
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{source}.{alias.name}" for alias in node.names]
            yield from MODULES.keys() & {name if name in MODULES else source for name in names}
        elif isinstance(node, ast.Import):
            yield from MODULES.keys() & {alias.name for alias in node.names}


def parsed(module):
    return ast.parse(MODULES[module].read_text("utf-8"))


def test_imports_go_down_the_floors():
    heights = floors()

    def height(module):
        name = module.split(".")[1] if "." in module else "__init__"
        return heights.get(name, 0)

    upwards = {
        (module, imported)
        for module in MODULES
        for imported in imports_of(module, ast.walk(parsed(module)))
        if height(imported) > height(module)
    }
    assert upwards == {("l1logreg.classifier", "l1logreg.io.model_file")}  # `save`, as the map says


def test_the_three_models_do_not_import_each_other():
    models = {"logistic", "svm", "nca"}
    for module in MODULES:
        if own := models.intersection(module.split(".")[1:2]):
            for imported in imports_of(module, ast.walk(parsed(module))):
                assert not (models - own).intersection(imported.split(".")[1:2]), module


def test_loading_a_module_never_leads_back_to_it():
    TopologicalSorter({module: set(imports_of(module, parsed(module).body)) for module in MODULES}).prepare()
