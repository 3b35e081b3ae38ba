#pragma once

namespace psifos::kernels {

struct PauliTableShape {};

class PauliTable {
 public:
  virtual ~PauliTable() = default;
};

}  // namespace psifos::kernels
