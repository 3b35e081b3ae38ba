OPENQASM 3;
include "stdgates.inc";
input float a;
qubit[8] q;
for int l in [1:2] {
  for int i in [0:6] {
    ry(a * (l + i)) q[i];
    cx q[i], q[i + 1];
  }
}
