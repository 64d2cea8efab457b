"""Text from a schema stays text, whatever it holds."""

import ast
import keyword
import typing

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.tools.codegen.generated import STRING, assert_tool_passes, crd, imported, obj, source_for
from trimtab.kubeapi import from_dict, to_dict
from trimtab.kubeapi.resources import kind_of

FRAGMENTS = [
    *['"', "'", '"""', "'''", "\\", "\n", "\r", "\0", "\x0c", "\x1b[2J", "\u2028", "\u202e", "\\N{", "{0}", " ", "_"],
    *['"""\nraise SystemExit\n"""', '"); exit(); ("', "__import__('os')", "# type: ignore", "# coding: utf-7"],
    *["list", "dict", "str", "field", "replace", "cls", "self", "Model", "Any", "Literal", "resource", "metadata"],
    *["__class__", "__dict__", "mro", "\uff4cist", "1", "aB", "a_b", "A", "long " * 30, *keyword.kwlist],
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=3).map("".join)
names = texts.filter(bool)
quick = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))

ALLOWED_NODES = (
    *(ast.Module, ast.ImportFrom, ast.alias, ast.ClassDef, ast.Assign, ast.AnnAssign, ast.Expr, ast.Call, ast.keyword),
    *(ast.Name, ast.Constant, ast.Subscript, ast.Tuple, ast.List, ast.Dict, ast.BinOp, ast.BitOr, ast.expr_context),
)


def assert_only_declarations(source):
    assert source.isascii()
    assert source.replace("\n", "").isprintable()
    for node in ast.walk(ast.parse(source)):
        assert isinstance(node, ALLOWED_NODES)
        if isinstance(node, ast.Call):
            assert node.func.id in ("field", "resource", "Meta")
        elif isinstance(node, ast.Expr):
            assert isinstance(node.value, ast.Constant)
        elif isinstance(node, ast.ImportFrom):
            assert node.module in ("typing", "trimtab.kubeapi")


@settings(quick, max_examples=120)
@given(kind=names, plural=names, fields=st.lists(texts, min_size=1, max_size=4), value=texts, prose=texts)
def test_hostile_text_is_never_code_and_keeps_its_value(kind, plural, fields, value, prose):
    leaf = {"type": "string", "enum": [value], "default": prose, "description": prose}
    inner = obj(dict.fromkeys(fields, leaf) | {"tags": {"type": "array", "items": STRING}}, description=prose)
    spec = obj(dict.fromkeys(fields, inner) | {"choice": leaf})
    source = source_for(crd(obj({"spec": spec}, description=prose), kind=kind, plural=plural))
    assert_only_declarations(source)
    with imported(source) as module:
        [cls] = [member for member in vars(module).values() if hasattr(member, "__kind__")]
        assert (kind_of(cls).name, kind_of(cls).plural) == (kind, plural)
        content = {name: dict.fromkeys(fields, value) for name in fields}
        read = from_dict({"spec": content}, cls)
        assert to_dict(read)["spec"] == content
        declared = set(type(read.spec).__struct_encode_fields__)
        assert {name for name in fields if name.isprintable() and not {'"', "\\"} & set(name)} <= declared
        assert declared <= {*fields, "choice"}
        choice, _ = typing.get_args(type(read.spec).__annotations__["choice"])
        assert typing.get_args(choice.__origin__) == (value,)
        assert choice.__metadata__[0].extra_json_schema == {"default": prose}


def test_hostile_text_passes_ruff():
    fields = {text: {"type": "string", "enum": FRAGMENTS, "default": text, "description": text} for text in FRAGMENTS}
    source = source_for(crd(obj(fields, description=" ".join(FRAGMENTS) + "\ud800")))
    assert_only_declarations(source)
    assert_tool_passes("ruff", "check", "--stdin-filename", "models.py", source=source)
