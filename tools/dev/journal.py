"""Keeps what a manager's runs did, and shows it: first as one summary, then run by run."""

import time
from collections import Counter, defaultdict
from datetime import datetime
from typing import Any, NamedTuple

import anyio
import msgspec

from trimtab.controller.controller import Controller
from trimtab.controller.manager import Manager, internals_of
from trimtab.controller.observe.authors_code import origin_of, traceback_of
from trimtab.controller.observe.history import MAX_MESSAGE, RunRecord
from trimtab.controller.outcomes import Outcome
from trimtab.controller.run.run import Run, current_run
from trimtab.kubeapi.chain import AfterWrite
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.writes import Write, WriteResult
from trimtab.tools.dev.effects import Effect
from trimtab.tools.dev.screen import Screen, Styled

MAX_ROWS = 40  # for each reconciler
MAX_CHANGED = 60

# In the order of the table, so that trouble is never among the rows left out.
_LABELS: dict[Outcome | None, tuple[str, str]] = {
    "error": ("failing", "bold red"),
    "blocked": ("blocked", "yellow"),
    "waiting": ("waiting", "yellow"),
    "conflict": ("conflict", "yellow"),
    None: ("pending", "yellow"),
    "requeue": ("requeued", "cyan"),
    "success": ("ok", "green"),
    "ignored": ("ignored", "dim"),
}

Effects = defaultdict[str, Effect]  # by kind and key


class _Ending(NamedTuple):
    outcome: Outcome | None = None
    reason: str = ""


class Journal:
    """Pass it to `Manager.run` as the task status, so that it hears of the very first run."""

    def __init__(self, manager: Manager, screen: Screen) -> None:
        self.has_started = anyio.Event()
        self._manager, self._screen = manager, screen
        self._controllers: dict[str, Controller] = {}
        self._is_following = False
        self._endings: dict[tuple[str, Key], _Ending] = {}
        self._runs: Counter[str] = Counter()
        self._effects: Effects = defaultdict(Effect)
        self._effects_by_run: dict[str, Effects] = {}
        self._events: dict[str, None] = {}
        self._tracebacks: dict[tuple[object, ...], tuple[str, str]] = {}

    def started(self, value: None = None) -> None:
        shared, controllers = internals_of(self._manager)
        self._controllers = {controller.name: controller for controller in controllers}
        shared.observers.append(self._note_run)
        shared.cache.connection.add(AfterWrite(self._note_write))
        self.has_started.set()

    def follow(self) -> None:
        """From now on, show each run as it ends."""
        self._is_following = True

    def busiest(self) -> list[str]:
        return [subject for subject, _ in self._runs.most_common(3)] or ["a cache is behind"]

    def show_summary(self, restless: list[str], timeout: float) -> int:
        """Returns how many objects are failing."""
        screen, totals = self._screen, Counter[Outcome | None]()
        for controller in self._controllers.values():
            if controller.states:
                screen.line()
                totals += self._show_table(controller)
        if idle := [controller for controller in self._controllers.values() if not controller.states]:
            screen.line()
            for controller in idle:
                problem = controller.waiting_for or f"there is no {controller.declared.kind.name}"
                screen.line((controller.name, "bold"), f": {problem}")
        if changed := [(target, effect) for target, effect in sorted(self._effects.items()) if effect.verb]:
            screen.line()
            screen.line(("What changed", "bold"))
            self._show_effects(changed)
        if events := list(self._events):
            screen.line()
            screen.line(("Events", "bold"))
            for event in events[:MAX_ROWS] + [f"and {len(events) - MAX_ROWS} more"] * (len(events) > MAX_ROWS):
                screen.line(event, indent=2)
        for subject, text in self._tracebacks.values():
            screen.line()
            screen.line((f"{subject} raised", "bold red"))
            screen.verbatim(text)
        screen.line()
        counts = ", ".join(f"{totals[outcome]} {label}" for outcome, (label, _) in _LABELS.items() if totals[outcome])
        if restless:
            screen.line((f"Not at rest after {timeout:g} s", "bold red"), f": {'; '.join(restless)}.")
            screen.line("Look for a run that hangs or writes a new value each time, or raise --timeout.")
        else:
            screen.line(("At rest", "bold"), f": {counts or 'there is no object to reconcile; give some with -f'}.")
        return totals["error"]

    def _show_table(self, controller: Controller) -> Counter[Outcome | None]:
        kind = controller.declared.kind.name
        endings = {key: self._endings.get((controller.name, key), _Ending()) for key in controller.states}
        order = list(_LABELS)
        keys = sorted(endings, key=lambda key: (order.index(endings[key].outcome), key))
        rows: list[list[Styled]] = [[str(key), _LABELS[endings[key].outcome], endings[key].reason] for key in keys]
        if len(rows) > MAX_ROWS:
            rows[MAX_ROWS:] = [[f"and {len(rows) - MAX_ROWS} more", "", ""]]
        self._screen.line((controller.name, "bold underline"))
        self._screen.table([kind, "Outcome", "Reason" if any(row[2] for row in rows) else ""], rows)
        return Counter(ending.outcome for ending in endings.values())

    def _show_effects(self, changed: list[tuple[str, Effect]]) -> None:
        for target, effect in changed[:MAX_CHANGED]:
            self._screen.line((target, "cyan"), f" {effect.verb}", indent=2)
            for line in effect.lines():
                self._screen.line(line, indent=4)
        if len(changed) > MAX_CHANGED:
            self._screen.line(f"and {len(changed) - MAX_CHANGED} more objects", indent=2)

    def _note_run(self, record: RunRecord, error: Exception | None) -> None:
        subject = f"{record.controller}: {record.kind} {record.key}"
        ending, before = self._ending(record, error), self._endings.get((record.controller, record.key))
        self._endings[record.controller, record.key] = ending
        trace = ""
        if error and record.outcome == "error" and (origin := origin_of(error)) not in self._tracebacks:
            trace = traceback_of(error)
            self._tracebacks[origin] = (subject, trace)
        if not self._is_following:
            self._runs[subject] += 1
            return
        changed = [item for item in self._effects_by_run.pop(record.id, {}).items() if item[1].verb]
        is_timed = all(cause.what in ("retry", "requeue") for cause in record.causes)
        if changed or trace or not (record.outcome == "conflict" or (is_timed and ending == before)):
            causes = ", ".join(map(str, record.causes))
            self._screen.line(_clock(), f" {subject} ", _LABELS[record.outcome], (f" ({causes})", "dim"))
            if ending.reason:
                self._screen.line(ending.reason, indent=2)
            self._show_effects(changed)
            if trace:
                self._screen.verbatim(trace)

    def _ending(self, record: RunRecord, error: Exception | None) -> _Ending:
        if record.outcome == "requeue":
            due_in = self._controllers[record.controller].queue.due_in(record.key)
            return _Ending("requeue", f"runs again after {due_in or 0:.0f} s")
        message = record.message or (str(error or "") if record.reason else "")
        return _Ending(record.outcome, ": ".join(filter(None, (record.reason, message)))[:MAX_MESSAGE])

    async def _note_write(self, result: WriteResult) -> None:
        write = result.write
        if write.dry_run:
            return
        run = current_run.get()
        if run is None and write.resource.kind == "Event":
            self._note_event(result.content())
        elif run or not self._is_following:
            effects = self._effects
            if run and self._is_following:
                effects = self._effects_by_run.setdefault(run.record.id, defaultdict(Effect))
            self._add(effects[f"{write.resource.kind} {result.key}"], result, run)

    def _add(self, effect: Effect, result: WriteResult, run: Run | None) -> None:
        write = result.write
        if result.gone:
            effect.deleted()
            return
        if not result.returned_object:
            effect.verb = effect.verb or f"written ({write.subresource})"
            return
        after = result.content()
        if write.before:
            before = msgspec.json.decode(write.before)
            if run and self._sees_only_metadata(run, write):
                after = {key: after.get(key) for key in before}
            effect.changed(before, after)
        elif write.verb == "create" or (write.verb == "apply" and run and _is_from(run, after)):
            effect.created(after)
        else:
            effect.verb = effect.verb or "written"

    def _sees_only_metadata(self, run: Run, write: Write) -> bool:
        views = self._controllers[run.record.controller].declared.local.watches
        return any(view.kind.name == write.resource.kind and view.watch.metadata_only for view in views)

    def _note_event(self, event: dict[str, Any]) -> None:
        about, text = event["involvedObject"], f"{event.get('reason')}: {event.get('message', '')}"[:MAX_MESSAGE]
        key = Key(about.get("namespace", ""), about.get("name", ""))
        if any(self._endings.get((name, key)) == ("blocked", text) for name in self._controllers):
            return  # shown already, as the object's reason
        line = f"{about.get('kind')} {key}: {event.get('type')} {text}"
        if not self._is_following:
            self._events[line] = None
        elif event.get("count", 1) == 1:
            self._screen.line(_clock(), f" Event on {line}")


def _is_from(run: Run, content: dict[str, Any]) -> bool:
    """An apply does not say whether it made the object."""
    return datetime.fromisoformat(content["metadata"]["creationTimestamp"]).timestamp() >= int(run.record.started)


def _clock() -> Styled:
    return time.strftime("%H:%M:%S"), "dim"
