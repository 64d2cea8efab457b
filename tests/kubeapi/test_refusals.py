"""What the server's refusals mean, in its own words."""

import json
import pickle

import pytest
from structlog.testing import capture_logs

from tests.support.widgets import config_map
from trimtab.kubeapi import ApiError, Invalid
from trimtab.kubeapi.refusals import Meaning, error_from_status, meaning_of

DENIED = 'secrets "a" is forbidden: User "ann" cannot create resource "secrets" in API group "" in the namespace "b"'


@pytest.mark.parametrize("sent_secret", [False, True])
@pytest.mark.parametrize(
    ("code", "message", "cause", "meaning"),
    [
        (403, DENIED, None, Meaning.OUTAGE),
        (403, DENIED.replace(' "a"', ""), None, Meaning.OUTAGE),
        (403, "Forbidden by a proxy", None, Meaning.OUTAGE),
        (403, 'secrets "a" is forbidden: exceeded quota: full', None, Meaning.THIS_OBJECT),
        (403, 'pods "a" is forbidden: violates PodSecurity "restricted:latest"', None, Meaning.THIS_OBJECT),
        (403, "any", {"reason": "NamespaceTerminating"}, Meaning.NAMESPACE_TERMINATING),
        (429, "Cannot evict pod", {"reason": "DisruptionBudget"}, Meaning.THIS_OBJECT),
        (429, "Too many requests", None, Meaning.OUTAGE),
        (500, 'admission webhook "a.example.com" denied the request: no', None, Meaning.THIS_OBJECT),
        (500, 'Internal error occurred: failed calling webhook "a.example.com"', None, Meaning.OUTAGE),
        (500, "etcdserver: request is too large", None, Meaning.THIS_OBJECT),
        (404, "404 page not found", None, Meaning.UNKNOWN_PATH),
        (404, 'secrets "a" not found', None, Meaning.THIS_OBJECT),
        (409, "Precondition failed: UID in precondition: 1, UID in object meta: 2", None, Meaning.OTHER_UID),
        (409, "Precondition failed: ResourceVersion in precondition: 1", None, Meaning.THIS_OBJECT),
        (422, "any", {"reason": "FieldValueInvalid", "field": "metadata.uid"}, Meaning.OTHER_UID),
        (422, 'spec.a: Invalid value: "metadata.uid"', {"field": "spec.a"}, Meaning.THIS_OBJECT),
    ],
)
def test_the_meaning_of_a_refusal(code, message, cause, meaning, sent_secret):
    body = json.dumps({"message": message, "details": {"causes": [cause] if cause else []}}).encode()
    assert meaning_of(error_from_status(body, code, sent_secret=sent_secret)) is meaning


async def test_a_cause_has_its_field_and_equals_its_reason(kube):
    with pytest.raises(Invalid) as raised:
        await kube.client.create(config_map("Not A Name"))
    (cause,) = pickle.loads(pickle.dumps(raised.value)).causes
    assert (cause, cause.field, "RFC 1123" in cause.message) == ("FieldValueInvalid", "metadata.name", True)
    assert ApiError("by hand", causes=["Why"]).causes[0].field == ""


async def test_a_warning_of_the_servers_is_logged_once(kube):
    with capture_logs() as logs:
        for _ in range(2):
            await kube.client.request("GET", f"/api/v1/namespaces/{kube.namespace}/endpoints")
    (line,) = (line for line in logs if line["event"] == "The API server warns")
    assert line["warning"].startswith("v1 Endpoints is deprecated")
