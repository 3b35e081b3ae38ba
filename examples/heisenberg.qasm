// A Heisenberg chain of 50 spins, from alternating ones, after 12 Trotter steps. It is too entangled to run
// exactly, so try --max-bond or --cutoff on it.
OPENQASM 3.0;
include "stdgates.inc";

gate zz(t) a, b { cx a, b; rz(t) b; cx a, b; }
gate exchange(t) a, b {
  h a; h b; zz(t) a, b; h a; h b;
  sx a; sx b; zz(t) a, b; inv @ sx a; inv @ sx b;
  zz(t) a, b;
}

qubit[50] q;
x q[1:2:49];
for int step in [1:12] {
  for int i in [0:2:48] { exchange(0.25) q[i], q[i + 1]; }
  for int i in [1:2:47] { exchange(0.25) q[i], q[i + 1]; }
}
