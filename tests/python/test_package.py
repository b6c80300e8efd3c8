"""What is installed."""

import ast
import subprocess
from importlib.metadata import files
from pathlib import Path

import weir
from weir import _native


def test_it_holds_the_module_and_its_types_and_nothing_else():
    names = [str(file) for file in files("weir") if not file.parts[0].endswith(".dist-info")]
    assert {"weir/py.typed", "weir/_native.pyi"} <= set(names)
    assert all(name.startswith("weir/") for name in names)


def test_the_stub_names_what_the_module_has():
    def public(names):
        return {name for name in names if not name.startswith("_")}

    def declared(body):
        return {getattr(n, "name", None) or n.target.id: n for n in body if isinstance(n, kinds)}

    kinds = ast.ClassDef | ast.FunctionDef | ast.AnnAssign
    stub = declared(ast.parse(Path(weir.__file__).with_name("_native.pyi").read_text()).body)
    assert set(stub) == public(vars(_native))
    for name, node in stub.items():
        if isinstance(node, ast.ClassDef):
            assert public(declared(node.body)) <= set(vars(getattr(_native, name)))


def test_only_the_entry_point_is_exported():
    symbols = subprocess.check_output(["nm", "-DC", "--defined-only", _native.__file__], text=True)
    assert symbols.split()[2:] == ["PyInit__native"]
