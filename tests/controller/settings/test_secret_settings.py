import traceback
from datetime import timedelta
from typing import Literal

import pytest

from tests.support.widgets import Widget
from trimtab.controller import Reconciler
from trimtab.controller.settings.loading import configure
from trimtab.kubeapi import ConfigError, Model, Quantity, redaction
from trimtab.kubeapi.redaction import redact

DSN = "postgres://ann:hunter%402@db/shop"


class Login(Model):
    user: str = ""
    password: str = ""
    from_env: str = ""

    def __post_init__(self):
        if self.user == "hunter2":
            raise ValueError(f"there is no {self.user}")


class Settings(Model):
    dsn: str = ""
    pin: int = 0
    pool: int = 5
    mode: Literal["a", "b"] = "a"
    size: Quantity | None = None
    wait: timedelta = timedelta(0)
    keys: list[str] = []
    modes: dict[str, Literal["a"]] = {}
    login: Login | None = None


class Db(Reconciler[Widget]):
    settings: Settings

    async def reconcile(self, obj, ctx):
        return None


@pytest.fixture(autouse=True)
def forget_hidden_texts(monkeypatch):
    monkeypatch.setattr(redaction, "_hidden_texts", ())


@pytest.mark.parametrize("saved", ["{}", "{}\n", "\ufeff{}\r\n"])
def test_settings_come_typed_from_files_and_variables_and_are_not_shown(tmp_path, monkeypatch, saved):
    (tmp_path / "dsn").write_bytes(saved.format(DSN).encode())
    (tmp_path / "login").write_bytes(saved.format("password: open-sesame").encode())
    (config := tmp_path / "c.yaml").write_text(f"db:\n  dsn: {{fromFile: {tmp_path}/dsn}}\n  keys: [{{fromEnv: PIN}}]")
    monkeypatch.setenv("PIN", "4711")
    [db] = configure([Db], config, ["db.pin.from-env=PIN", "", f"db.login.fromFile={tmp_path}/login"])
    settings = db.settings
    assert (settings.dsn, settings.pin, settings.keys, settings.login.password) == (DSN, 4711, ["4711"], "open-sesame")
    shown = repr(settings) + repr(redact([settings.dsn, settings.login, OSError("wrong password hunter@2")]))
    assert [part for part in ("hunter", "db/shop", "4711", "sesame") if part in shown] == []
    assert "pool=5" in shown


@pytest.mark.parametrize(
    ("key", "text"),
    [
        *((key, "hunter2") for key in ("pin", "mode", "size", "wait", "modes.x", "login.user.x")),
        ("login", "hunter2: 1"),
        ("login", "user: hunter2"),
        ("login", "user: [hunter2"),
    ],
)
def test_a_wrong_secret_is_named_and_not_quoted(tmp_path, key, text):
    (tmp_path / "value").write_text(text)
    with pytest.raises(ConfigError, match=f"setting db.{key.partition('.')[0]}") as raised:
        configure([Db], None, [f"db.{key}.fromFile={tmp_path}/value"])
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))
    assert raised.value.__context__ is None


@pytest.mark.parametrize(
    ("assignment", "message"),
    [("db.dsn.fromEnv=NOT_SET", "the variable NOT_SET, which is not set"), ("db.dsn.fromFile=nowhere", "No such file")],
)
def test_a_missing_source_is_named(assignment, message):
    with pytest.raises(ConfigError, match=message):
        configure([Db], None, [assignment])


def test_a_models_own_field_is_no_source():
    assert configure([Db], None, ["db.login.fromEnv=X"])[0].settings.login == Login(from_env="X")
