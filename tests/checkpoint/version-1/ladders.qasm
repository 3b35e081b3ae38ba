OPENQASM 3;
include "stdgates.inc";
input float a;
qubit[8] q;
ry(0.7) q;
for int i in [0:5] {
  h q[i]; sx q[i + 2];
  cx q[i], q[i + 1]; cx q[i + 1], q[i + 2];
  rz(a * (i + 1)) q[i + 2];
  cx q[i + 1], q[i + 2]; cx q[i], q[i + 1];
  h q[i]; inv @ sx q[i + 2];
}
