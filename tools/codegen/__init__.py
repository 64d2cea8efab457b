"""Python models from Kubernetes schemas, for `trimtab models` and for `kubeapi/builtin/`.

`crds` and `openapi` find the kinds, `builder` turns their schemas into `definitions`, and `render` prints those.
"""
