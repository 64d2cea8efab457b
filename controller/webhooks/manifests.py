"""What a cluster needs to call an operator's webhooks: configurations, a Service, CRD entries and RBAC rules.

None of it holds a certificate, so it is the same each time it is printed. The replicas add `caBundle` themselves.
"""

from collections.abc import Iterable, Mapping, Sequence

from trimtab.controller.manifests.rbac import Right, rights_in
from trimtab.controller.webhooks.hooks import DeclaredWebhook, Hooks
from trimtab.controller.webhooks.installation import CONVERT_PATH, SERVICE_PORT, Installation
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.selectors import Requirement, Selector

ADMISSION_GROUP = "admissionregistration.k8s.io"
MUTATING, VALIDATING = "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"
CONTAINER_PORT_NAME = "webhooks"

_NAMESPACE_LABEL = "kubernetes.io/metadata.name"
_SYSTEM_NAMESPACES = ("kube-node-lease", "kube-system")
# A Pod cannot start, be reached, find its certificate or take its Lease without objects of these groups.
_VITAL_GROUPS = ("", "apps", "coordination.k8s.io", "discovery.k8s.io", "rbac.authorization.k8s.io")
_OPERATORS = {"in": "In", "notin": "NotIn", "exists": "Exists", "absent": "DoesNotExist"}

# The replicas let such a write through too. Here it also passes while none of them is up, as after an uninstall.
_MORE_THAN_A_FINALIZER_GOES = (
    "!(request.operation == 'UPDATE' && has(oldObject.metadata.deletionTimestamp)"
    " && size(object.metadata.?finalizers.orValue([])) < size(oldObject.metadata.?finalizers.orValue([]))"
    " && size(object) == size(oldObject)"
    " && object.all(k, k == 'metadata' || (k in oldObject && object[k] == oldObject[k]))"
    " && ['labels', 'annotations', 'ownerReferences'].all(k, object.metadata[?k] == oldObject.metadata[?k]))"
)


def configuration_kinds(hooks: Hooks) -> list[str]:
    methods = {method for webhook in hooks.webhooks for method in webhook.methods}
    return [MUTATING] * ("default" in methods) + [VALIDATING] * bool(methods - {"default"})


def configurations(
    hooks: Hooks, installation: Installation, namespaces: Sequence[str] = (), spared: Sequence[str] = ()
) -> list[Json]:
    """`namespaces` are those that the operator is restricted to. `spared` are others that it needs, for its Lease."""
    entries: dict[str, list[Json]] = {MUTATING: [], VALIDATING: []}
    for webhook in hooks.webhooks:
        shared = _scope(webhook, hooks, installation, namespaces, spared)
        writes = ["CREATE", "UPDATE"]
        if "default" in webhook.methods:
            entries[MUTATING].append(_entry(webhook, "default", writes, installation) | shared)
        if checked := writes * ("validate" in webhook.methods) + ["DELETE"] * ("validate_delete" in webhook.methods):
            entries[VALIDATING].append(_entry(webhook, "validate", checked, installation) | shared)
    return [
        {
            "apiVersion": f"{ADMISSION_GROUP}/v1",
            "kind": kind,
            "metadata": {"name": installation.configuration_name},
            "webhooks": entries[kind],
        }
        for kind in configuration_kinds(hooks)
    ]


def with_conversion(crds: Iterable[Json], hooks: Hooks, installation: Installation) -> list[Json]:
    """The CRDs, of which those with a `Conversion` now call it."""
    converted = hooks.converted_kinds
    return [
        {**crd, "spec": {**crd["spec"], "conversion": conversion_entry(installation)}}
        if crd["metadata"]["name"] in converted
        else crd
        for crd in crds
    ]


def conversion_entry(installation: Installation) -> Json:
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": installation.client_config(CONVERT_PATH)}
    return {"strategy": "Webhook", "webhook": webhook}


def service(installation: Installation, selector: Mapping[str, str], target: int | str = CONTAINER_PORT_NAME) -> Json:
    port = {"name": "webhooks", "port": SERVICE_PORT, "targetPort": target, "appProtocol": "https"}
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": installation.name, "namespace": installation.namespace},
        "spec": {"selector": dict(selector), "ports": [port]},
    }


def certificate_rules(hooks: Hooks, installation: Installation) -> dict[str, list[Json]]:
    """By namespace, with the cluster's under "". Each names its objects: the Secret is created by an apply."""

    def rule(group: str, resources: list[str], names: list[str], *verbs: str) -> Json:
        allowed = ["get", "list", "watch", *verbs, "patch"]
        return {"apiGroups": [group], "resources": resources, "resourceNames": names, "verbs": allowed}

    cluster = []
    if plurals := [f"{kind.lower()}s" for kind in configuration_kinds(hooks)]:
        cluster.append(rule(ADMISSION_GROUP, plurals, [installation.configuration_name]))
    if crds := sorted(hooks.converted_kinds):
        cluster.append(rule("apiextensions.k8s.io", ["customresourcedefinitions"], crds))
    secret = rule("", ["secrets"], [installation.name], "create")
    return ({"": cluster} if cluster else {}) | {installation.namespace: [secret]} if hooks else {}


def read_rights(hooks: Hooks, namespaces: Sequence[str] = ()) -> set[Right]:
    return {right for webhook in hooks.webhooks for right in rights_in(webhook.access(namespaces))}


def _entry(webhook: DeclaredWebhook, step: str, operations: list[str], installation: Installation) -> Json:
    kind = webhook.kind
    return {
        "name": f"{webhook.name}.{step}.trimtab.dev",
        "clientConfig": installation.client_config(
            webhook.default_path if step == "default" else webhook.validate_path
        ),
        "rules": [
            {
                "apiGroups": [kind.group],
                "apiVersions": [kind.version],
                "resources": ["endpoints" if (kind.group, kind.name) == ("", "Endpoints") else kind.plural],
                "operations": operations,
            }
        ],
        "matchPolicy": "Equivalent",  # a write through another version is converted, and checked all the same
        "failurePolicy": webhook.webhook.failure_policy,
        "timeoutSeconds": webhook.timeout,
        "sideEffects": "NoneOnDryRun",
        "admissionReviewVersions": ["v1"],
    }


def _scope(
    webhook: DeclaredWebhook, hooks: Hooks, installation: Installation, namespaces: Sequence[str], spared: Sequence[str]
) -> Json:
    """Which requests reach it. Those that the operator needs in order to come back never do."""
    terms = list(webhook.namespace_selector.requirements)
    if namespaces and webhook.kind.namespaced:
        terms.append(Requirement(_NAMESPACE_LABEL, "in", tuple(sorted(set(namespaces)))))
    if webhook.kind.group in _VITAL_GROUPS:
        vital = sorted({installation.namespace, *spared, *_SYSTEM_NAMESPACES})
        terms.append(Requirement(_NAMESPACE_LABEL, "notin", tuple(vital)))
    conditions = [{"name": "more-than-a-finalizer-goes", "expression": _MORE_THAN_A_FINALIZER_GOES}]
    if webhook.kind.plural == "customresourcedefinitions" and hooks.converted_kinds:
        conditions.append({"name": "not-ours", "expression": f"!(request.name in {sorted(hooks.converted_kinds)})"})
    selectors = {"objectSelector": webhook.selector, "namespaceSelector": Selector(tuple(terms))}
    return {name: _label_selector(each) for name, each in selectors.items() if each} | {"matchConditions": conditions}


def _label_selector(selector: Selector) -> Json:
    return {
        "matchExpressions": [
            {"key": key, "operator": _OPERATORS[operator], **({"values": list(values)} if values else {})}
            for key, operator, values in selector.requirements
        ]
    }
