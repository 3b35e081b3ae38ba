Application:
  Psifos:
    Format Version: 1
    Shots: 100
    Seed: 7
    Probabilities: true
    Observable: [Z0, 0.5*X1 - Z0 Z1]
    Gradient: true
    Memory Limit: 256MiB
    Param:
      theta: 0.5
    Limit:
      qubits: 10
