#include "engines/pauli/wide_step.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/disjoint_sets.hpp"

namespace psifos::pauli {

kernels::WideStep wide_step(std::span<const Qubit> qubits, PauliTransfer& transfer,
                            std::span<const PauliPattern> patterns,
                            const std::function<void(double bytes)>& on_growth) {
  DisjointSets sharing(patterns.size());
  std::unordered_map<PauliPattern, std::size_t> first_source;
  double bytes = 0;
  for (std::size_t source = 0; source < patterns.size(); ++source) {
    const std::span<const PauliImage> images = transfer.images(patterns[source]);
    on_growth(bytes += static_cast<double>(images.size_bytes()));
    for (const PauliImage& image : images)
      sharing.join(first_source.try_emplace(image.pattern, source).first->second, source);
  }

  std::vector<std::vector<PauliPattern>> images_of_root(patterns.size());
  for (const auto& [image, source] : first_source) images_of_root[sharing.find(source)].push_back(image);

  kernels::WideStep step;
  step.qubits.assign(qubits.begin(), qubits.end());
  constexpr std::uint32_t unmade = UINT32_MAX;
  std::vector<std::uint32_t> block_of_root(patterns.size(), unmade);
  for (std::size_t source = 0; source < patterns.size(); ++source) {
    const std::size_t root = sharing.find(source);
    const auto sources = static_cast<std::uint32_t>(sharing.size_of_root(root));
    if (sources == 1 && transfer.fixes(patterns[source])) continue;
    std::vector<PauliPattern>& images = images_of_root[root];
    if (block_of_root[root] == unmade) {
      block_of_root[root] = static_cast<std::uint32_t>(step.blocks.size());
      std::ranges::sort(images);
      step.blocks.push_back({step.images.size(), static_cast<std::uint32_t>(images.size()), sources});
      step.images.insert(step.images.end(), images.begin(), images.end());
    }
    const std::size_t first_weight = step.weights.size();
    step.sources.push_back({patterns[source], first_weight, block_of_root[root]});
    on_growth(bytes += static_cast<double>(images.size() * sizeof(double)));
    step.weights.resize(first_weight + images.size());
    for (const PauliImage& image : transfer.images(patterns[source]))
      step.weights[first_weight + (std::ranges::lower_bound(images, image.pattern) - images.begin())] =
          image.weight;
  }
  return step;
}

}  // namespace psifos::pauli
