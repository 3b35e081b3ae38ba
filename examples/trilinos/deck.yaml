%YAML 1.1
---
Ising:
  Spins: 14
  Steps: 4
  Psifos:
    Format Version: 1
    Memory Limit: 256MiB
    Observable: [Z0, Z13]
    Param:
      dt: 0.1
...
