app-chart:
  chartNamespace: charts
  workloadClusterId: w1
  appSelector: tier=web
  catalog_namespaces: [default, catalogs]
  trusted-namespaces: [platform]
  sharedNamespaces: ["*"]
  dependencyWaitTimeout: 1h30m
  repositorySwitchInterval: 90
  indexTTL: 2m
  indexTimeout: 5s
  indexSizeLimit: 8Mi
  indexHosts: ["*.example.com"]
