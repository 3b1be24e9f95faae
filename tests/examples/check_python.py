"""Compiles the Python SDK and programs, and holds each program's resources against the SDK.

    check_python.py SDK PROGRAM...

It reads the SDK's source, so it needs no `pulumi` library.
"""

import ast
import pathlib
import sys


def parse(path):
    tree = ast.parse(path.read_text(encoding="utf-8"), str(path))
    compile(tree, str(path), "exec")
    return tree


def methods(node):
    return [item for item in node.body if isinstance(item, ast.FunctionDef)]


def problems(program, classes):
    resources = {}
    for node in ast.walk(program):  # breadth first, so an assignment comes before the uses of its name
        if isinstance(node, ast.Assign) and (name := resource_of(node.value)):
            resources[node.targets[0].id] = name
        elif name := resource_of(node):
            if name not in classes:
                yield f"there is no {name}"
                continue
            known = {arg.arg for m in methods(classes[name]) if m.name == "__init__" for arg in m.args.args}
            yield from (f"{name} has no input {k.arg}" for k in node.keywords if k.arg not in known)
        elif isinstance(node, ast.Attribute) and (name := resources.get(getattr(node.value, "id", None))):
            if node.attr not in {"id"} | {m.name for m in methods(classes[name])}:
                yield f"{name} has no output {node.attr}"


def resource_of(node):
    if isinstance(node, ast.Call) and ast.unparse(node.func).startswith("awsattach."):
        return node.func.attr
    return None


sdk, *programs = map(pathlib.Path, sys.argv[1:])
classes = {node.name: node for path in sdk.rglob("*.py") for node in parse(path).body if isinstance(node, ast.ClassDef)}
sys.exit("\n".join(f"{path}: {problem}" for path in programs for problem in problems(parse(path), classes)) or None)
