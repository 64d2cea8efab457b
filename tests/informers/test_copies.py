import pytest

from tests.informers.objects import stored
from trimtab.informers import copies
from trimtab.informers.copies import LARGE, Copies
from trimtab.kubeapi import DecodeError, Model, Resource, Unstructured, field, resource, to_dict


class Page(Model):
    text: str = ""
    tags: list[str] = field(default_factory=list)


@resource("test.trimtab.dev/v1", kind="Widget")
class Book(Resource):
    pages: list[Page] = field(default_factory=list)
    notes: dict[str, list[Page]] = field(default_factory=dict)


@resource("test.trimtab.dev/v1", kind="Widget")
class Shelf(Resource):
    pages: tuple[Page, ...] = ()


def book(uid="uid", text="x" * LARGE):
    return stored("a", uid=uid, pages=[{"text": text, "tags": ["a"], "undeclared": 1}], notes={"n": [{"tags": []}]})


def spoil(obj):
    if isinstance(obj, Unstructured):
        obj["pages"][0]["tags"].append("spoilt")
        obj["metadata"]["name"] = "spoilt"
    else:
        obj.pages[0].tags.append("spoilt")
        obj.pages[0].text = obj.metadata.labels["spoilt"] = "spoilt"
        getattr(obj, "notes", {}).clear()


@pytest.mark.parametrize("model", [Book, Shelf, Unstructured])
def test_each_copy_is_whole_and_private(model):
    kept, large = Copies(), book()
    for _ in range(4):
        copy, plain = kept.decode(large, model), large.decode(model)
        assert (type(copy), copy, to_dict(copy)) == (model, plain, to_dict(plain))
        assert to_dict(copy)["pages"][0]["undeclared"] == 1
        spoil(copy)
        spoil(plain)
        assert to_dict(copy) == to_dict(plain)


def test_readers_share_the_text_until_the_object_is_forgotten():
    kept, large = Copies(), book()
    _, second, third = (kept.decode(large, Book) for _ in range(3))
    assert second.pages[0].text is third.pages[0].text
    assert kept.decode(book(text="y" * LARGE), Book).pages[0].text[0] == "y"
    kept.forget("uid")
    assert kept.size == 0


def test_what_is_kept_is_bounded(monkeypatch):
    monkeypatch.setattr(copies, "MAX_BYTES", 5 * LARGE)
    kept = Copies()
    for n in range(20):
        assert kept.decode(book(f"uid-{n}"), Book).metadata.uid == f"uid-{n}"
    assert 3 * LARGE < kept.size <= 5 * LARGE


def test_an_object_that_does_not_fit_is_refused_to_every_reader():
    kept, misfit = Copies(), book(text=["x" * LARGE])
    for _ in range(3):
        with pytest.raises(DecodeError, match="text"):
            kept.decode(misfit, Book)
