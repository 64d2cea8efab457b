import asyncio
from contextlib import AsyncExitStack, ExitStack

import pytest

from trimtab.informers import pacing
from trimtab.informers.pacing import Pacing


@pytest.mark.parametrize(("watches", "shortest", "longest"), [(10, 15, 20), (200, 30, 40), (3000, 60, 80)])
def test_one_watch_is_short_and_the_others_last_longer_where_there_are_many(watches, shortest, longest):
    paced = Pacing(15)
    paced.watches = watches
    for _ in range(2):
        with ExitStack() as running:
            first, *others = (running.enter_context(paced.watch()) for _ in range(10))
        assert first == 7
        assert all(shortest <= seconds <= longest for seconds in others)


async def test_few_lists_start_together_and_those_that_hang_hold_up_none(monkeypatch):
    monkeypatch.setattr(pacing, "_LONGEST_TURN", 0.01)
    paced = Pacing(15)
    for _ in range(2):  # a turn that ran out is not given back twice
        async with AsyncExitStack() as hanging:
            for _ in range(pacing._LISTS_AT_ONCE):
                await hanging.enter_async_context(paced.turn_to_list())
            assert paced._turns.locked()
            await asyncio.wait_for(hanging.enter_async_context(paced.turn_to_list()), 10)
