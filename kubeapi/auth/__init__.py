"""Who we are to an API server: kubeconfigs, service accounts, exec plug-ins and OIDC."""
