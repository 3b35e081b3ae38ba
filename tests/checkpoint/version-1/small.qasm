OPENQASM 3;
include "stdgates.inc";
qubit[5] q;
bit b;
bit[5] c;
h q;
for int i in [0:3] { cx q[i], q[i + 1]; s q[i]; h q[i]; }
b = measure q[0];
if (b) x q[2];
reset q[1];
for int i in [0:3] { cx q[i + 1], q[i]; h q[i + 1]; }
c = measure q;
