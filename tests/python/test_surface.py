"""The stubs, the docstrings and the reference cover what the package has."""

import ast
import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import quantiler
from python_support import ROOT

# What stubtest says of any module that nanobind makes, whose functions and classes are not Python's own.
OF_NANOBIND = re.compile(r"is not a function$|a staticmethod but runtime|metaclass differs|disjoint base|\.__init__ is")


def public_objects() -> Iterator[tuple[str, Any]]:
    """Each function and class, and each method and property of those."""
    for module in (quantiler, quantiler.reports):
        for name in module.__all__:
            found = getattr(module, name)
            yield name, found
            for member in vars(found) if inspect.isclass(found) else ():
                value = getattr(found, member, None)
                if not member.startswith("_") and (inspect.isroutine(value) or isinstance(value, property)):
                    yield member, value


def test_the_stubs_match_the_module(tmp_path: Path) -> None:
    arguments = [sys.executable, "-m", "mypy.stubtest", "quantiler._native", "--concise"]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert result.stderr == ""
    assert [line for line in result.stdout.splitlines() if not OF_NANOBIND.search(line)] == []


def test_the_stubs_have_the_parameters_of_the_module() -> None:
    stubs = ast.parse((Path(quantiler.__file__).parent / "_native.pyi").read_text())
    scopes = [(quantiler._native, stubs.body)]
    scopes += [(getattr(quantiler._native, c.name), c.body) for c in stubs.body if isinstance(c, ast.ClassDef)]
    for owner, body in scopes:
        for stub in body:
            if isinstance(stub, ast.FunctionDef) and not isinstance(found := getattr(owner, stub.name), property):
                ((signature, *_),) = found.__nb_signature__
                names = re.findall(r"\bself\b|\barg\d*:", signature)
                assert len(names) == len(stub.args.posonlyargs + stub.args.args), signature


def test_everything_has_a_docstring() -> None:
    assert [name for name, found in public_objects() if not found.__doc__ or found.__doc__.startswith(name + "(")] == []


def test_the_reference_names_everything() -> None:
    in_code = " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs/python.md").read_text()))
    names = set()
    for name, found in public_objects():
        names.add(name)
        if inspect.isfunction(found):
            names |= set(inspect.signature(found).parameters) - {"self"}
    assert names - set(re.findall(r"\w+", in_code)) == set()


def test_help_shows_short_names_for_types() -> None:
    functions = [(name, found) for name, found in public_objects() if inspect.isfunction(found)]
    assert [name for name, found in functions if "numpy._typing" in str(inspect.signature(found))] == []
