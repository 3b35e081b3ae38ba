OPENQASM 3.0;
include "stdgates.inc";
qubit[40] q;
h q[0];
for int i in [1:39] { cx q[i - 1], q[i]; }
ry(0.01) q;
