"""The status save that ends a run: the author's edits, and the conditions that show how the run went."""

import contextlib
from collections.abc import Callable
from datetime import datetime
from typing import Any

from trimtab.controller.run.ready import Readiness, Standing
from trimtab.kubeapi.conditions import find_condition
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import ApiError, Unreachable
from trimtab.kubeapi.model import ASSIGNED
from trimtab.kubeapi.refreshing import refresh
from trimtab.kubeapi.resources import Object
from trimtab.kubeapi.status import differs, save_status, stored_status
from trimtab.kubeapi.updates import desired_status


class StatusSaver:
    def __init__(
        self,
        obj: Object,
        readiness: Readiness | None,
        connection: Callable[[], Connection],
        now: Callable[[], datetime],
    ) -> None:
        self._obj, self._readiness, self._connection, self._now = obj, readiness, connection, now

    async def save(self, standing: Standing | None, generation: int, *, is_needed_again: bool = False) -> None:
        status = self._shown(desired_status(self._obj), standing, generation, is_set=self._author_has_set_it())
        if differs(stored_status(self._obj), status):
            saved = await save_status(self._connection(), self._obj, status)
            if saved and is_needed_again:
                refresh(self._obj, saved, status=True, rest=False)

    async def save_only(self, standing: Standing | None, generation: int) -> None:
        """Without the author's edits, when those have been refused."""
        with contextlib.suppress(ApiError, Unreachable):
            status = self._shown(stored_status(self._obj), standing, generation, is_set=False)
            await save_status(self._connection(), self._obj, status)

    def _shown(self, edited: Any, standing: Standing | None, generation: int, *, is_set: bool) -> Any:
        if self._readiness is None or standing is None:
            return edited
        stored = stored_status(self._obj)
        return self._readiness.shown(stored, edited, standing, is_set=is_set, generation=generation, now=self._now)

    def _author_has_set_it(self) -> bool:
        if self._readiness is None:
            return False
        conditions = getattr(getattr(self._obj, "status", None), "conditions", None) or ()
        condition = find_condition(
            (item for item in conditions if not isinstance(item, dict)), self._readiness.condition
        )
        return bool(condition and condition.__dict__.get(ASSIGNED))
