// Times a search for the order with the fewest multiply-adds, and prints JSON for bench/race.py. A network's
// file has a line for each tensor, with the numbers of its indices. Each index has two values and is summed.

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "base/stopwatch.hpp"
#include "engines/tensor/order/search.hpp"

namespace psifos::tensor::order {
namespace {

Hypergraph read_network(const std::string& path) {
  Hypergraph graph;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::vector<std::uint32_t>& indices = graph.tensors.emplace_back();
    std::istringstream numbers(line);
    for (std::uint16_t index = 0; numbers >> index;) {
      indices.push_back(index);
      graph.bits.resize(std::max<std::size_t>(graph.bits.size(), index + 1), 1);
    }
    if (!numbers.eof()) {
      throw std::runtime_error(
          fmt::format("{}:{}: an index must be a whole number below 65536", path, graph.tensors.size()));
    }
  }
  if (graph.tensors.empty()) throw std::runtime_error(fmt::format("{} holds no tensor", path));
  return graph;
}

int time_search(const std::vector<std::string>& arguments) {
  if (arguments.size() != 4) {
    fmt::print(stderr, "usage: bench_timed_order NETWORK OPERATIONS THREADS SEED\n");
    return 2;
  }
  const Hypergraph graph = read_network(arguments[0]);
  // At this price any saving is worth the operations that are allowed.
  const Goal goal{.prices = {.multiply_add = 1e-20, .element = 0, .step = 0},
                  .seed = std::stoull(arguments[3]),
                  .operations_per_second = 1e40,
                  .most_operations = std::stod(arguments[1])};
  const std::size_t num_threads = std::max(1, std::stoi(arguments[2]));
  const auto run = [&](std::size_t count, const std::function<void(std::size_t)>& task) {
    std::atomic<std::size_t> next = 0;
    std::vector<std::jthread> threads;
    while (threads.size() < std::min(count, num_threads)) {
      threads.emplace_back([&] {
        for (std::size_t number = next++; number < count; number = next++) task(number);
      });
    }
  };

  const Stopwatch stopwatch;
  const Found found = find_order(graph, goal, {run, {}});
  const double seconds = stopwatch.seconds();
  std::string steps;
  for (const Step step : found.order.steps)
    steps += fmt::format("{}[{}, {}]", steps.empty() ? "" : ", ", step.left, step.right);
  fmt::print("{{\"seconds\": {}, \"multiply_adds\": {}, \"steps\": [{}]}}\n", seconds,
             found.cost.multiply_adds, steps);
  return 0;
}

}  // namespace
}  // namespace psifos::tensor::order

int main(int argc, char** argv) try {
  return psifos::tensor::order::time_search({argv + 1, argv + argc});
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
