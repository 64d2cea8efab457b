from tests.support.widgets import Widget, reconciler, widget
from trimtab.controller.observe.events import COMBINE_FROM, QUIET_PERIOD, Correlator, Subject

SUBJECT = Subject("v1", "Pod", "ns", "p", "uid")


def admit(correlator, message, now=0, reason="Why"):
    series = correlator.admit("controller", SUBJECT, "Warning", reason, message, now)
    return series and (series.name, series.count, series.message)


def test_a_repeat_is_counted_on_the_same_event():
    correlator = Correlator()
    name, *_ = admit(correlator, "same")
    assert admit(correlator, "same") == (name, 2, "same")
    assert admit(correlator, "other")[0] != name


def test_variations_are_combined_until_a_quiet_period():
    correlator = Correlator()
    sent = [admit(correlator, f"try {number}") for number in range(COMBINE_FROM + 2)]
    assert len({name for name, *_ in sent}) == COMBINE_FROM
    assert sent[-1][1:] == (3, f"(combined from similar events): try {COMBINE_FROM + 1}")
    assert admit(correlator, "later", QUIET_PERIOD)[2] == "later"


def test_a_flood_is_dropped_but_counted_and_does_not_crowd_out_news():
    correlator = Correlator()
    assert sum(bool(admit(correlator, "same")) for _ in range(100)) == 26
    assert admit(correlator, "news")
    assert admit(correlator, "same", 300)[1] == 101
    assert sum(bool(admit(correlator, "x", 300, f"Reason{number}")) for number in range(100)) <= 25


def test_an_object_is_remembered_among_many_until_it_goes():
    correlator = Correlator()
    admit(correlator, "same")
    for number in range(5000):
        correlator.admit("controller", SUBJECT._replace(uid=str(number)), "Warning", "Why", "same", 0)
    assert admit(correlator, "same")[1] == 2
    correlator.forget(SUBJECT.uid)
    assert admit(correlator, "same")[1] == 1


async def test_an_expired_event_is_made_again_and_odd_text_gets_through(kube):
    async def reconcile(obj, ctx):
        ctx.event("Odd", "\ud800" + "x" * 10_000)

    await kube.start(made := reconciler(reconcile))
    await kube.client.create(widget("w"))
    await kube.settle()
    await kube.client.delete(*await kube.events(Widget, "w"))
    made.enqueue((kube.namespace, "w"))
    await kube.settle()
    assert [(event.count, event.message[:3]) for event in await kube.events(Widget, "w")] == [(2, "?xx")]
