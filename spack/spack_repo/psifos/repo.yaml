repo:
  namespace: psifos
  api: v2.2
