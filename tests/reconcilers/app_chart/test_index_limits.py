import pytest

from trimtab.reconcilers.app_chart import index_yaml

INDEX = b"entries: {a: [{version: 1}, {version: 1}, {version: 2}], b: []}"


@pytest.mark.parametrize(("limit", "needed"), [("MAX_ENTRIES", 4), ("MAX_NODES", 10)])
async def test_an_index_is_refused_just_past_a_limit(monkeypatch, limit, needed):
    monkeypatch.setattr(index_yaml, limit, needed)
    assert await index_yaml.parse_index(INDEX) == {"a": {"1": "", "2": ""}, "b": {}}
    monkeypatch.setattr(index_yaml, limit, needed - 1)
    with pytest.raises(index_yaml.IndexUnavailable, match=f"more than {needed - 1} "):
        await index_yaml.parse_index(INDEX)
