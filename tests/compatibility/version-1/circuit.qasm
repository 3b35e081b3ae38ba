OPENQASM 3;
include "stdgates.inc";
input float theta;
qubit[2] q;
ry(theta) q[0];
h q[1];
t q[1];
cx q[0], q[1];
rx(0.4) q[1];
