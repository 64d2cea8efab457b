from datetime import timedelta
from typing import Annotated

import msgspec
import pytest

from tests.support.widgets import Widget
from trimtab.controller import Reconciler
from trimtab.controller.settings.durations import parse_duration
from trimtab.controller.settings.loading import configure
from trimtab.kubeapi import ConfigError, Model, field


class Limits(Model):
    workers: Annotated[int, msgspec.Meta(gt=0)] = 1
    strict: bool = False


class Settings(Model):
    chart_namespace: str = "default"
    hosts: list[str] = []
    wait: timedelta = timedelta(minutes=1)
    limits: Limits = field(default_factory=Limits)


class Plain(Reconciler[Widget]):
    async def reconcile(self, obj, ctx):
        return None


class Tuned(Plain):
    settings: Settings


def settings_from(tmp_path, text=None, *assignments):
    if text is not None:
        (tmp_path / "c.yaml").write_bytes(text.encode())
    return configure([Tuned, Plain], None if text is None else tmp_path / "c.yaml", assignments, ["idle"])[0].settings


@pytest.mark.parametrize(
    ("text", "assignments", "expected"),
    [
        (None, [], Settings()),
        ("# nothing\n---\ntuned:\nidle: {any: 1}\n", [], Settings()),
        (
            "\ufefftuned:\r\n  chart_namespace: a\r\n  wait: 1h30m\r\n",
            [],
            Settings(chart_namespace="a", wait=timedelta(minutes=90)),
        ),
        ('{"tuned": {"chartNamespace": "a", "wait": 5}}', [], Settings(chart_namespace="a", wait=timedelta(seconds=5))),
        (None, ["tuned.chart-namespace=007", "tuned.hosts=a, *"], Settings(chart_namespace="007", hosts=["a", "*"])),
        (None, ['tuned.hosts=["a,b"]', "tuned.chartNamespace=x=y"], Settings(chart_namespace="x=y", hosts=["a,b"])),
        (
            "tuned: {hosts: [n, 1.10, 0o17], limits: {strict: on}}",
            [],
            Settings(hosts=["n", "1.10", "0o17"], limits=Limits(strict=True)),
        ),
        ("idle: &a {hosts: [a]}\ntuned: {hosts: [b], <<: *a}", [], Settings(hosts=["b"])),
        ("tuned: {hosts: [a]}", ["tuned.hosts="], Settings()),
        (
            "tuned: {limits: {workers: 3}}",
            ["tuned.limits.strict=true"],
            Settings(limits=Limits(workers=3, strict=True)),
        ),
    ],
)
def test_settings_as_people_write_them(tmp_path, text, assignments, expected):
    assert settings_from(tmp_path, text, *assignments) == expected


@pytest.mark.parametrize(
    ("text", "assignment", "message"),
    [
        (None, "tuned.nope=1", "there is no setting tuned.nope. Choose from: chartNamespace, hosts, wait, limits"),
        (None, "nobody.key=1", "settings for nobody, which is no reconciler. Choose from: tuned, plain"),
        (None, "plain.key=1", "plain has no settings"),
        (None, "tuned=1", "write --set RECONCILER.key=value"),
        (None, "tuned.wait=soon", "setting tuned.wait is not a duration"),
        (None, "tuned.limits.workers=0", "setting tuned.limits.workers: Expected `int` >= 1"),
        ("- a", "tuned.hosts=a", "is not a mapping"),
        ("tuned: [", "tuned.hosts=a", "c.yaml, line"),
        ("tuned: 5", "plain.x=", "setting tuned: Expected `object`"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, assignment, message):
    with pytest.raises(ConfigError) as failure:
        settings_from(tmp_path, text, assignment)
    assert message in str(failure.value)


def test_defaults_belong_in_the_model():
    class Preset(Plain):
        settings: Settings = Settings(hosts=["a"])

    with pytest.raises(ConfigError, match="put the defaults in its model"):
        configure([Preset], None, [])


@pytest.mark.parametrize("text", ["", "s", "-1s", "1d", "1 s", "nan", "١s", "9" * 100 + "s"])  # noqa: RUF001
def test_what_is_no_duration(text):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration(text)
