OPENQASM 3;
include "stdgates.inc";
qubit[9] q;
bit[2] c;
for int l in [1:3] {
  for int i in [0:7] {
    ry(0.25 * (l + i)) q[i];
    cx q[i], q[i + 1];
  }
  c[l % 2] = measure q[2 * l];
  if (c[l % 2]) rx(0.5) q[8];
  swap q[0], q[8 - l];
}
