// A long Clifford circuit and then two general layers, for which `psifos explain` shows a hand-over.
OPENQASM 3.0;
include "stdgates.inc";

const int n = 24;
qubit[n] q;

for int layer in [1:100] {
  h q;
  s q[layer % n];
  for int i in [0:n - 1] {
    cx q[i], q[(i + layer % (n - 1) + 1) % n];
  }
}
for int layer in [0:1] {
  ry(0.3) q;
  for int i in [layer:2:n - 2] {
    cx q[i], q[i + 1];
  }
}
