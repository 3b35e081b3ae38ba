#include "engines/registry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "engines/cut/engine.hpp"
#include "engines/dense/engine.hpp"
#include "engines/density/density.hpp"
#include "engines/mps/engine.hpp"
#include "engines/near_clifford/engine.hpp"
#include "engines/pauli/engine.hpp"
#include "engines/sparse/sparse.hpp"
#include "engines/stabilizer/stabilizer.hpp"
#include "engines/tensor/engine.hpp"
#include "engines/trajectory/engine.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

std::vector<const Engine*>& registry() {
  static std::vector<const Engine*> all{
      &dense::engine(),         &stabilizer::engine(), &sparse::engine(),  &mps::engine(),
      &cut::engine(),           &pauli::engine(),      &density::engine(), &trajectory::engine(),
      &near_clifford::engine(), &tensor::engine(),
  };
  return all;
}

}  // namespace

std::span<const Engine* const> engines() {
  return registry();
}

const Engine* find_engine(std::string_view name) {
  const auto found = std::ranges::find(registry(), name, &Engine::name);
  return found == registry().end() ? nullptr : *found;
}

void register_engine(const Engine& engine) {
  if (engine.name() == "auto" || find_engine(engine.name()) != nullptr)
    throw InputError(fmt::format("an engine is named '{}', but that name is taken", engine.name()));
  registry().push_back(&engine);
}

}  // namespace psifos
