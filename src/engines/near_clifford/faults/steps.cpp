#include "engines/near_clifford/faults/steps.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace psifos::near_clifford::faults {
namespace {

double nanoseconds_at(const std::vector<Step>& steps, double for_amplitude) {
  double sum = 0;
  for (const Step& step : steps) {
    const double amplitudes = std::ldexp(1, step.shape.dimension);
    sum += 2 * static_cast<double>(step.angles.size()) + 2;
    if (step.rotates()) sum += for_amplitude * amplitudes;
    if (step.shape.kind == Step::Kind::Measure) sum += 12 + 1.5 * for_amplitude * amplitudes;
  }
  return sum;
}

}  // namespace

Step step_for(Step::Kind kind, std::uint32_t dimension, std::uint32_t x, std::uint32_t z) {
  return {{.kind = kind,
           .dimension = static_cast<std::uint8_t>(dimension),
           .pivot = static_cast<std::uint8_t>(std::bit_width((x != 0 ? x : z) | 1) - 1),
           .imaginary = std::popcount(x & z) % 2 != 0,
           .x = x,
           .z = z}};
}

void add_rotation(std::vector<Step>& steps, Step rotation) {
  constexpr std::ptrdiff_t farthest = 256;
  const kernels::ActiveStep& own = rotation.shape;
  for (auto step = steps.rbegin(); step != steps.rend() && step - steps.rbegin() < farthest; ++step) {
    const kernels::ActiveStep& other = step->shape;
    if (!step->rotates() || std::popcount((own.x & other.z) ^ (own.z & other.x)) % 2 != 0) break;
    if (own.x == other.x && own.z == other.z) {
      step->angles.insert(step->angles.end(), rotation.angles.begin(), rotation.angles.end());
      return;
    }
  }
  steps.push_back(std::move(rotation));
}

std::uint32_t peak_dimension(const std::vector<Step>& steps) {
  std::uint32_t peak = 0;
  for (const Step& step : steps) {
    if (step.shape.kind == Step::Kind::Activate) peak = std::max(peak, step.shape.dimension + 1U);
  }
  return peak;
}

double nanoseconds_alone(const std::vector<Step>& steps) {
  return nanoseconds_at(steps, 1.5);
}

double nanoseconds_in_kernel(const std::vector<Step>& steps) {
  // A vector that outgrows the caches waits for memory.
  return nanoseconds_at(steps, peak_dimension(steps) <= 11 ? 0.2 : peak_dimension(steps) <= 16 ? 0.4 : 1);
}

KernelSteps kernel_steps(const std::vector<Step>& steps) {
  KernelSteps result;
  for (const Step& step : steps) {
    kernels::ActiveStep& shape = result.steps.emplace_back(step.shape);
    shape.cosine = std::cos(step.fixed_angle / 2);
    shape.sine = std::sin(step.fixed_angle / 2);
    shape.first_term = static_cast<std::uint32_t>(result.terms.size());
    for (const SignedAngle& each : step.angles)
      result.terms.push_back({std::cos(each.angle / 2), std::sin(each.angle / 2), each.sign});
    shape.end_term = static_cast<std::uint32_t>(result.terms.size());
  }
  return result;
}

}  // namespace psifos::near_clifford::faults
