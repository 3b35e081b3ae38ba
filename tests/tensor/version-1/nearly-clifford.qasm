OPENQASM 3.0;
include "stdgates.inc";
qubit[5] q;
h q;
for int layer in [1:60] {
  for int i in [1:4] { cx q[i - 1], q[i]; t q[i]; h q[i - 1]; s q[i]; }
}
