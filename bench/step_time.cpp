// Prints seconds as JSON, for the scripts beside it. It needs only the engine.
//
//   step_time NETWORK SECONDS PATH   one instance's training step, and inference on one row
//   step_time product [M,K,N]        adding the product of an M x K and a K x N matrix to a third
//   step_time peak                   one floating-point operation, at this core's best
//
// NETWORK is JSON with `batch_size`, `rows` and a network for 10 classes. That is either `layers`,
// for inputs of 28 x 28 x 1, or the `graph` of PyTorch's exporter, whose inputs may be below `ids`.
// PATH is a device, and may end in "-general" or "-stacked".
#include <algorithm>
#include <array>
#include <iostream>
#include <string>

#include "core/error.hpp"
#include "core/platform.hpp"
#include "core/stopwatch.hpp"
#include "engine/engine.hpp"
#include "engine/kernels/matrix_product.hpp"
#include "paths/sequential.hpp"

namespace deepassay {
namespace {

using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

template <class Vector>
double seconds_per_operation(float factor) {
  constexpr std::size_t rounds = 10'000'000;
  constexpr std::size_t chains = 12;
  std::array<Vector, chains> sums{};
  for (std::size_t i = 0; i < chains; ++i) sums[i] += static_cast<float>(i);
  const Stopwatch watch;
  for (std::size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = (sum * factor) + 1.0F;
  }
  float total = 0;
#pragma GCC unroll 12
  for (const Vector& sum : sums) total += sum[0];
  const volatile float used = total;
  return used == 0 ? 0 : watch.seconds() / (2.0 * rounds * chains * sizeof(Vector) / sizeof(float));
}

DEEPASSAY_FOR_AVX2 double time_avx2(float factor) { return seconds_per_operation<Floats8>(factor); }
DEEPASSAY_FOR_AVX512 double time_avx512(float factor) {
  return seconds_per_operation<Floats16>(factor);
}

double best_operation_time() {
  if (widest_vector_bits() < 256) throw InputError("this processor has no fused multiply-add");
  double best = 1;
  for (int trial = 1; trial <= 20; ++trial) {
    const float factor = 0.5F / static_cast<float>(trial);
    best = std::min(best, widest_vector_bits() == 512 ? time_avx512(factor) : time_avx2(factor));
  }
  return best;
}

double best_product_time(const Json& size) {
  const auto [rows, depth, width] = size.get<std::array<std::size_t, 3>>();
  std::array<engine::Buffer<float>, 3> matrices;
  const std::span<float> left = matrices[0].sized(rows * depth);
  const std::span<float> right = matrices[1].sized(depth * width);
  std::ranges::fill(left, 0.5F);
  std::ranges::fill(right, 0.5F);
  engine::RightFactor factor;
  factor.pack({right, depth, width});
  const engine::Offsets left_rows = engine::evenly(rows, depth);
  const engine::Offsets columns = engine::evenly(depth, 1);
  const engine::Offsets target_rows = engine::evenly(rows, width);
  const engine::ProductTarget target{matrices[2].sized(rows * width).data(), target_rows, true};
  const std::size_t count = 1 + (1'000'000'000 / (rows * depth * width));
  double best = HUGE_VAL;
  for (int trial = 0; trial < 7; ++trial) {
    const Stopwatch watch;
    for (std::size_t i = 0; i < count; ++i)
      factor.multiply({left.data(), left_rows, columns}, target);
    best = std::min(best, watch.seconds() / static_cast<double>(count));
  }
  return best;
}

DataView random_rows(Shape shape, std::int64_t rows, std::size_t ids) {
  Random random{Stream(0)};
  shape.insert(shape.begin(), rows);
  std::vector<float> x(element_count(shape));
  std::vector<float> y(rows);
  for (float& value : x)
    value = ids > 0 ? static_cast<float>(random.below(ids)) : static_cast<float>(random.uniform());
  for (float& value : y) value = static_cast<float>(random.below(10));
  return DataView::of(
      std::make_shared<Dataset>(std::vector<Input>{{Array(shape, std::move(x))}}, y));
}

Graph exported_graph(const Json& json) {
  Graph graph{.outputs = json.at("outputs")};
  for (const Json& input : json.at("inputs"))
    graph.inputs.push_back({input.at("name"), input.at("shape")});
  for (const Json& layer : json.at("layers")) {
    const LayerType& type = layer_type(layer.at("type").get<std::string>());
    graph.layers.push_back({layer.at("name"), type.name, layer.at("inputs"),
                            type.complete(layer.at("fields")), layer.at("name")});
  }
  return graph;
}

Json time_network(const Json& network, double seconds, const std::string& path) {
  engine::Device device = engine::Device::parse(path.substr(0, path.find('-')));
  device.general_path = path.ends_with("-general");
  device.gpu_path = path.ends_with("-stacked");
  const bool is_exported = network.contains("graph");
  const Graph graph = is_exported ? exported_graph(network.at("graph"))
                                  : sequential_graph({28, 28, 1}, network.at("layers"));
  const engine::Training training{
      .graph = graph,
      .recipe =
          Recipe{optimizer_preset("adam"), Loss{"sparse_categorical_crossentropy", is_exported}, 1,
                 network.at("batch_size")},
      .task = {10, 10},
      .data = random_rows(graph.inputs[0].shape, network.at("rows"), network.value("ids", 0)),
      .replicate = 0};
  const double step = engine::time_step(training, device, seconds);
  const Weights weights = engine::initial_weights(training.graph, Stream(0));
  const auto time_inference = [&] {
    const Stopwatch watch;
    engine::evaluate({training.graph, weights, training.task, training.recipe.loss}, training.data,
                     device);
    return watch.seconds() / static_cast<double>(training.data.size());
  };
  time_inference();
  return {{"step", step}, {"inference", time_inference()}};
}

}  // namespace
}  // namespace deepassay

int main(int argc, char** argv) {
  using namespace deepassay;
  try {
    if (argc == 2 && std::string(argv[1]) == "peak") {
      std::cout << Json{{"operation", best_operation_time()}} << '\n';
    } else if (argc == 3 && std::string(argv[1]) == "product") {
      std::cout << Json{{"product", best_product_time(Json::parse(argv[2]))}} << '\n';
    } else if (argc == 4) {
      std::cout << time_network(Json::parse(argv[1]), std::stod(argv[2]), argv[3]) << '\n';
    } else {
      throw InputError("usage: step_time NETWORK SECONDS PATH | product [M,K,N] | peak");
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}
