// Four qubits and one input, to try --param, --sweep and --gradient on.
OPENQASM 3.0;
include "stdgates.inc";

input float theta;
qubit[4] q;

ry(theta) q;
for int i in [0:2] {
  cx q[i], q[i + 1];
}
