"""Guarantee 5. Each edit is made twice: to a partial model, and to the whole object as plain JSON.

The patch that the model yields must turn the stored object into the edited JSON.
"""

import copy

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from trimtab.kubeapi import Model, Resource, field, from_dict, resource
from trimtab.kubeapi.codec import to_manifest
from trimtab.kubeapi.patches import apply_merge_patch, merge_patch, same_json


class Node(Model):
    count: int | None = None
    child: "Node | None" = None
    items: "list[Node]" = []
    by_name: "dict[str, Node]" = {}


@resource("example.com/v1")
class Tree(Resource):
    spec: Node = field(default_factory=Node)
    status: Node = field(default_factory=Node)


counts = st.integers(0, 2)
names = st.sampled_from("ab")
undeclared = st.sampled_from([0, 1, True, False, "", "text", [], {}, [{"a": None}], {"count": 1, "deep": {"a": [2]}}])


def nodes(depth):
    optional = {"count": counts, "y": undeclared}
    if depth:
        inner = nodes(depth - 1)
        optional |= {"child": inner, "items": st.lists(inner, max_size=3), "byName": st.dictionaries(names, inner)}
    return st.fixed_dictionaries({"x": undeclared}, optional=optional)


def pairs(model, plain):
    yield model, plain
    if model.child:
        yield from pairs(model.child, plain["child"])
    for item, plain_item in zip(model.items, plain.get("items", []), strict=True):
        yield from pairs(item, plain_item)
    for name, item in model.by_name.items():
        yield from pairs(item, plain["byName"][name])


def set_in_place(draw, model, plain, everywhere):
    model.count = plain["count"] = draw(counts)


def clear(draw, model, plain, everywhere):
    name = draw(st.sampled_from(["count", "child"]))
    setattr(model, name, None)
    plain.pop(name, None)


def reorder(draw, model, plain, everywhere):
    order = draw(st.permutations(range(len(model.items))))
    model.items = [model.items[position] for position in order]
    plain["items"] = [plain["items"][position] for position in order]


def remove(draw, model, plain, everywhere):
    if model.items:
        position = draw(st.integers(0, len(model.items) - 1))
        del model.items[position], plain["items"][position]
        model.items = model.items  # an emptied list that was never stored is sent only once it is set
    elif model.by_name.pop(name := draw(names), None):
        del plain["byName"][name]
        model.by_name = model.by_name


def replace(draw, model, plain, everywhere):
    for position, item in enumerate(model.items):
        plain["items"][position]["count"] = count = draw(counts)
        model.items[position] = item.replace(count=count)


def construct(draw, model, plain, everywhere):
    count = draw(counts)
    put(draw, model, plain, Node(count=count), {"count": count})


def copy_from_elsewhere(draw, model, plain, everywhere):
    put(draw, model, plain, *copy.deepcopy(draw(st.sampled_from(everywhere))))


def put(draw, model, plain, item, plain_item):
    if draw(st.booleans()):
        name = draw(names)
        model.by_name[name], plain.setdefault("byName", {})[name] = item, plain_item
    else:
        start = draw(st.integers(0, len(model.items)))
        place = slice(start, start + draw(st.integers(0, 1)))  # insert, or overwrite
        model.items[place], plain.setdefault("items", [])[place] = [item], [plain_item]


EDITS = [set_in_place, clear, reorder, remove, replace, construct, copy_from_elsewhere]


@settings(max_examples=300, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(spec=nodes(2), status=nodes(1), extra=undeclared, data=st.data())
def test_no_edit_loses_an_undeclared_field(spec, status, extra, data):
    header = {"apiVersion": "example.com/v1", "kind": "Tree", "metadata": {"name": "a", "x": extra}}
    stored = header | {"spec": spec, "status": status, "x": extra}
    tree, expected = from_dict(stored, Tree), copy.deepcopy(stored)
    assert merge_patch(stored, to_manifest(tree)) == {}
    for edit in data.draw(st.lists(st.sampled_from(EDITS), min_size=1, max_size=6)):
        everywhere = [*pairs(tree.spec, expected["spec"]), *pairs(tree.status, expected["status"])]
        with_items = [pair for pair in everywhere if pair[0].items]
        edit(data.draw, *data.draw(st.sampled_from(with_items * 3 + everywhere)), everywhere)
        patched = apply_merge_patch(stored, merge_patch(stored, to_manifest(tree)))
        assert patched == expected
        assert same_json(patched, expected)


def test_a_new_model_in_a_field_keeps_what_it_does_not_declare():
    tree = from_dict({"status": {"count": 1, "x": 1, "child": {"x": 2}}}, Tree)
    tree.status = Node(child=Node(count=3))
    assert to_manifest(tree)["status"] == {"x": 1, "child": {"x": 2, "count": 3}}


def test_an_item_moved_to_another_object_brings_its_undeclared_fields():
    source, target = (from_dict({"spec": {"items": [{"x": x}]}}, Tree) for x in (1, 2))
    target.spec.items.insert(0, source.spec.items.pop())
    assert to_manifest(target)["spec"] == {"items": [{"x": 1}, {"x": 2}]}
