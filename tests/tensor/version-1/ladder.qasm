OPENQASM 3.0;
include "stdgates.inc";
qubit[18] q;
for int layer in [1:2] {
  for int i in [0:17] { rx(1 + 0.03 * i) q[i]; }
  for int i in [1:17] { cp(2.3) q[i - 1], q[i]; }
  for int i in [3:17] { cp(1.1) q[i - 3], q[i]; }
}
h q;
