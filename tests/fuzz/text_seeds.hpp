#pragma once

#include <string>
#include <vector>

/// Small inputs that between them use each reader's whole grammar.
namespace psifos::fuzz {

inline std::vector<std::string> circuit_seeds() {
  return {
      R"(OPENQASM 2.0;
include "qelib1.inc";
qreg q[3]; qreg r[3]; creg c[3]; // registers
opaque unused(a) x;
gate pair(a, b) x, y { U(a, b / 2, -pi) x; CX x, y; barrier x, y; rz(sin(a) ^ 2 + ln(2)) y; }
h q; pair(0.1, 2e-1) q, r; ccx q[0], q[1], r[2]; u3(1, 2, 3) r[0];
measure q -> c; if (c == 5) x r[1]; reset q[0];
)",
      R"(OPENQASM 3.0;
include "stdgates.inc";
input float w; input int k; const int n = 3; qubit[n] q; bit[n] c;
gate g(v) x, y { ctrl @ rx(v ** 2) x, y; h y; gphase(v); }
let r = q[0:1] ++ q[2]; let d = c[{0, 2}];
pow(0.5) @ g(1) q[0], q[1]; inv @ negctrl @ g(w * π) r[2], r[0], r[1]; ctrl(2) @ pow(-3) @ t q[0], q[1], q[2];
rz(exp(w) / sqrt(2)) q[k]; c[0:1] = measure q[1:-1:0];
)",
      R"(qubit[2] q; bit[2] c; array[int[8], 2, 2] a = {{1, 2}, {0, 1}};
def f(qubit x, mutable array[int[8], 2] m) -> bit { m[0] += sizeof(m); return measure x; }
def depth(int n) -> int { if (n <= 0) return 0; return 1 + depth(n - 1); }
for int i in [0:1] { c[i] = f(q[i], a[1]); if (c[i] && !c[0]) break; else continue; }
for uint j in {1, 3} rx(j * depth(2)) q[a[1, 1] % 2];
while (c != 0) { reset q; measure q -> c; }
switch (int[2](c)) { case 1, 2 { x q; } default { end; } }
)",
      R"(qubit q; bit m = measure q; bit[8] b = "1010_0101"; uint[70] u = 0xff; int[4] i = -8; bool y = true;
angle[4] t = pi / 2; float[32] f = 1.5e0; complex[float[64]] z = 1 + 2im; duration d = 2ns + 1us;
b = rotl(b, 3) ^ ~b; u = (u << 65) | popcount(b); i /= -1; t <<= 1; t += t * 3; u[0:3] = b[4:7]; f **= 2;
if (m) { i = int[4](b[0:3]) % 3; y = i > 1 || f < 0.5; u >>= i; }
rx(t) q; ry(real(z * z) + floor(f) + d / 1ns) q; rz(u + i) q; stretch s; box [d] { delay[s] q; }
)",
      R"(/* hardware */ OPENQASM 3;
@note anything
#pragma braket unitary([[0, 1im], [-1im, 0]]) $1
#pragma braket result state_vector
cnot $0, $1; bit[2] c; c[0] = measure $1;
)",
  };
}

inline std::vector<std::string> stim_seeds() {
  return {
      R"(QUBIT_COORDS(0, 1.5) 0
R 0 1 2 # reset
REPEAT[loop] 3 {
    cnot 0 1 2 1
    DEPOLARIZE2(0.01) 0 1
    REPEAT 2 { SQRT_YY_DAG 0 2
    }
    MR(1e-3) !1
    DETECTOR(1, 0) rec[-1]
    SHIFT_COORDS(0, 1)
    TICK[a\C\n]
}
OBSERVABLE_INCLUDE(1) rec[-1] rec[-3]
)",
      R"(RY 0
MPP !X0*Y1 * z2 X0*Z0*X1*Z1
MXX(0.1) 0 !1
MPAD 1 0
MRX 2
CX rec[-1] 0 sweep[2] 1
CZ 0 rec[-2]
YCZ 1 sweep[0]
SPP_DAG X0*Y3
C_NXYZ 1
)",
      R"(E(0.1) X0 Y1 Z2 Z3
ELSE_CORRELATED_ERROR(0.5) Z0
HERALDED_ERASE(0.2) 0 1
ELSE_CORRELATED_ERROR(1) X4
HERALDED_PAULI_CHANNEL_1(0.1, 0.2, 0, 0.3) 2
PAULI_CHANNEL_1(0.5, 0.25, 0.25) 1
II_ERROR(0.1) 0 1
)",
      R"(T 0
S_DAG[T:note] 1
R_X(-0.25) 0
U3(0.1, 0.5, 1) 1
R_ZZ(.5) 0 1
CCX 0 1 2
CH 2 0
R_PAULI(0.3) X0*Z1
I[U3(theta=0.1*pi, phi=0.2*pi, lambda=1*pi)] 0
SPP[R_PAULI(0.125)] !Y2
OUTPUT_QUBITS out 1
MY 0
)",
  };
}

inline std::vector<std::string> qsim_seeds() {
  return {"3\n0 h 0\n0 x_1_2 1\n0 y_1_2 2\n1 fs 0 1 1.5 np.float64(-0.5)\n1 hz_1_2 2\n2 cz 1 2\n3 m 2 0\n",
          "# a note\n4\nrxy 0 .1 2e-1\n\n5 c 0 1 is 2 3 # more\np 0.3\nc 3 p 1\ncp 1 0 3\nsw 0 2\nm 1\nt 1",
          "2\n0 rx 0 1\n0 ry 1 2\n1 cnot 0 1\n2 rz 0 3\n2 s 1\n3 id2 0 1\n4 id1 0\n4 y 1\n9 z 0\n"};
}

inline std::vector<std::string> observable_seeds() {
  return {"0.5*Z0 Z1 - 1.2e-1*X3 + 2\n", "# energy\n-Y2 * I1\n.5 X64Z1 // tail\n",
          "(0.5+0j) [Z0 Y12] +\n(-1-0j) []"};
}

inline std::vector<std::string> table_seeds() {
  return {"a,b\n0.5,-1e-3\n2,+3.\n", "Title;;\nsep=;\n\"A\";θ;\n0,5;\"-1,250\";\n;;\n",
          "# phi Phi\n1.0e+00  -3*pi/4\n# more\n2 π\n", "b\ta\n1.234\t2\n", "|a|b|\n|1|2|"};
}

inline std::vector<std::string> noise_seeds() {
  return {
      R"({"format": 1, "gates": [{"on": ["cx"], "channel": "depolarizing", "p": 0.01},
{"on": ["x", "reset"], "qubits": [0], "channel": "amplitude_damping", "p": 0.2},
{"on": ["measure"], "channel": "bit_flip", "p": 1}, {"on": ["x"], "channel": "phase_damping", "p": 0.5}],
"readout": [{"p01": 0.01, "p10": 0.02}, {"qubits": [1, 2], "p10": 1}]})",
      R"({"gates": [{"on": ["cx"], "qubits": [0, 1], "channel": "pauli", "probabilities": {"XZ": 0.1, "IY": 0.2}},
{"on": ["x"], "channel": "pauli", "px": 0.1, "py": 0, "pz": 0.3}, {"on": ["x"], "channel": "phase_flip", "p": 0}]})",
      R"({"gates": [{"on": ["x"], "channel": "thermal_relaxation", "t1": 50, "t2": 70, "time": 0.1, "excited_population": 0.1}]})",
      R"({"gates": [{"on": ["x"], "channel": "kraus", "matrices": [[[1, 0], [0, 0], [0, 0], [0.8, 0]],
[[[0, 0], [0, 0.6]], [[0, 0], [0, 0]]]]}]})",
  };
}

}  // namespace psifos::fuzz
