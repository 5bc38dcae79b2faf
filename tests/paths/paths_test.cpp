// Holds each fast path of the engine to the general one, on a GPU too if there is one. It uses no
// test library, so that it builds wherever the engine does.
//
//   paths_test [SEED [ROUNDS [PREFIX]]]
//
// With a prefix such as "cuda", it makes only the checks whose names start with it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iostream>

#include "cases.hpp"
#include "engine/kernels/matrix_product.hpp"
#include "kinks.hpp"
#include "sequential.hpp"

namespace deepassay::engine {
namespace {

constexpr Device general{.general_path = true};
constexpr double rounding = 3e-5;
constexpr double exact = 0;
/// About 30 times the relative rounding error of a float, for sums of up to thousands of terms.
constexpr double kink_margin = 2e-6;
/// Normalisations magnify rounding, and Winograd's method has several times that of a direct sum.
constexpr int graph_factor = 6;
/// Inputs and targets are standard normal, so a stable training has a loss of a few units.
constexpr double exploded_loss = 20;

double multiply(Random& random, VectorSet vectors) {
  const std::size_t rows = 1 + random.below(140);
  const std::size_t depth = 1 + random.below(700);
  const std::size_t width = 1 + random.below(70);
  const auto draw = [&](std::size_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = random.normal() / 4;
    return values;
  };
  const std::vector<float> left = draw(rows * depth);
  const std::vector<float> right = draw((depth * width) + slack);
  const std::vector<float> bias = draw(width);
  const MatrixView view = random.below(2) == 0 ? MatrixView{right, depth, width}
                                               : MatrixView{right, width, depth}.transposed();
  const bool adds = random.below(2) == 0;
  std::vector<float> found = draw((rows * width) + slack);
  std::vector<float> expected(rows * width);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    double sum = adds ? found[i] : bias[i % width];
    for (std::size_t k = 0; k < depth; ++k)
      sum += left[(i / width * depth) + k] *
             right[(k * view.row_step) + (i % width * view.column_step)];
    expected[i] = static_cast<float>(sum);
  }
  RightFactor factor(vectors);
  const Offsets left_rows = evenly(rows, depth);
  const Offsets columns = evenly(depth, 1);
  if (adds && random.below(2) == 0) {
    factor.add_product({left.data(), left_rows, columns}, view, found.data(), evenly(rows, width));
  } else {
    factor.pack(view, bias);
    factor.multiply({left.data(), left_rows, columns}, {found.data(), evenly(rows, width), adds});
  }
  return difference(std::span(found).first(expected.size()), expected);
}

/// Two correct paths round differently, and two things magnify that without bound: a ReLU or a
/// maximum that it tips the other way, and a training whose loss explodes. Such trainings cannot be
/// compared. They are known by the general path alone, before a fast path runs, so no fault of a
/// fast path can excuse itself.
bool is_comparable(const Training& training, double margin) {
  if (distance_to_kink(training) <= margin) return false;
  const Trained trained = train(training, general);
  return !trained.divergence &&
         std::ranges::all_of(trained.curve.loss, [](double loss) { return loss < exploded_loss; });
}

using Draw = Training (*)(Random&);

template <Draw draw, int factor = 1>
double train_alone(Random& random, const Device& device) {
  Training training = draw(random);
  while (!is_comparable(training, factor * kink_margin)) training = draw(random);
  const Trained expected = train(training, general);
  if (random.below(3) == 0) training.activation_budget = 1 + random.below(5000);
  return difference(train(training, device), expected);
}

/// These trainings lie exactly on the ReLU's kink, where every path must pass no gradient.
double train_at_zero(Random& random, const Device& device) {
  const Training training = training_on_a_black_background(random);
  return difference(train(training, device), train(training, general));
}

std::vector<float> outputs(const Training& training, const DataView& data, const Device& device) {
  const Weights weights = initial_weights(training.graph, training.stream);
  return evaluate({training.graph, weights, training.task, training.recipe.loss}, data, device)
      .outputs;
}

template <Draw draw>
double infer(Random& random, const Device& device) {
  const Training training = draw(random);
  return difference(outputs(training, training.data, device),
                    outputs(training, training.data, general));
}

double infer_one_row(Random& random) {
  Training training = random_training(random);
  // LibTorch's own functions may round the last values of a batch differently.
  for (Layer& layer : training.graph.layers) {
    if (layer.type == "activation") layer.fields["function"] = "relu";
  }
  const std::size_t row = random.below(training.data.size());
  const std::vector<float> all = outputs(training, training.data, {});
  return difference(outputs(training, training.data.select({&row, 1}), {}),
                    std::span(all).subspan(row * training.task.outputs, training.task.outputs));
}

/// A batch reads a few of a large table's rows, so the CPU updates only some of them.
double update_table(Random& random, const Device& device) {
  const Names optimizers{"sgd", "rmsprop", "adagrad", "adadelta", "adam", "adamax", "nadam"};
  const Json layers = Json::parse(R"([{"embedding": {"input_dim": 300, "output_dim": 5}},
                                      {"flatten": {}}, {"dense": {"units": 2}}])");
  const Task task{2};
  Training training{.graph = sequential_graph({3}, layers),
                    .recipe = Recipe{optimizer_preset(optimizers[random.below(optimizers.size())]),
                                     {"mean_squared_error"},
                                     3,
                                     4},
                    .task = task,
                    .data = random_rows({3}, 10 + (30 * static_cast<std::int64_t>(random.below(2))),
                                        task, random, 300),
                    .stream = Stream(random.bits())};
  Optimizer& optimizer = training.recipe.optimizer;
  if (optimizer.settings.contains("momentum") && random.below(2) == 0)
    optimizer.settings.at("momentum") = 0.9;
  if (random.below(4) == 0) optimizer.weight_decay = 0.5;
  if (random.below(4) == 0) optimizer.l2_decay = 0.5;
  return difference(train(training, device), train(training, general));
}

/// Three replicates with rows of their own, which a stack takes at once.
std::vector<Training> replicates(Random& random) {
  std::vector<Training> members(3, random_training(random));
  for (std::size_t i = 0; i < members.size(); ++i) {
    members[i].replicate = 10 + (3 * i);
    members[i].stream = Stream(random.bits());
    std::vector<std::size_t> rows(members[i].data.size());
    for (std::size_t& row : rows) row = random.below(rows.size());
    members[i].data = members[i].data.select(rows);
  }
  return members;
}

double train_stacked(Random& random, const Device& device) {
  std::vector<Training> members = replicates(random);
  const auto compares = [](const Training& member) { return is_comparable(member, kink_margin); };
  while (!std::ranges::all_of(members, compares)) members = replicates(random);
  members[1].recipe.epochs = 1;
  if (stack_width(members[0], device) != 10) return HUGE_VAL;
  const std::vector<Trained> found = train_together(members, device);
  double largest = 0;
  for (std::size_t i = 0; i < members.size(); ++i)
    largest = std::max(largest, difference(found[i], train(members[i], general)));
  return largest;
}

double ignore_neighbours(Random& random, const Device& device) {
  std::vector<Training> members = replicates(random);
  const GraphParameter first = parameters_of(members[0].graph)[0];
  members[2].start[first.name] =
      Array(first.spec.shape, std::vector<float>(element_count(first.spec.shape), NAN));
  const std::vector<Trained> together = train_together(members, device);
  if (!together[2].divergence) return HUGE_VAL;
  return difference(together[1], train(members[1], device));
}

double end_earlier(Random& random, const Device& device) {
  Training training = random_training(random);
  training.replicate = 1;
  training.recipe.epochs = 5;
  training.earlier_ends = {1, 3, 4};
  training.recipe.optimizer.learning_rate = std::pow(10.0, random.between(-2, 1));
  if (random.below(2) == 0)
    training.recipe.early_stopping = {"loss", 1, 0.01, random.below(2) == 0};
  const Trained whole = train(training, device);
  const std::size_t stage = random.below(3);
  training.recipe.epochs = std::exchange(training.earlier_ends, {})[stage];
  return difference(whole.earlier[stage], train(training, device));
}

struct Check {
  std::string name;
  double limit;
  int cases;
  std::function<double(Random&)> error;
};

std::vector<Check> all_checks() {
  std::vector<Check> checks;
  for (const VectorSet vectors : usable_vector_sets()) {
    checks.push_back({fmt::format("products with {} bits", 128 << static_cast<int>(vectors)),
                      rounding, 30, [=](Random& random) { return multiply(random, vectors); }});
  }
  checks.push_back({"a row's output is the same in any batch", exact, 40, infer_one_row});
  std::vector<std::pair<std::string, Device>> devices{{"cpu", {}},
                                                      {"cpu as a GPU", {.gpu_path = true}}};
  if (gpu_count() > 0) devices.emplace_back("cuda", Device{.cuda = true});
  for (const auto& named : devices) {
    const std::string& name = named.first;
    const Device device = named.second;
    const auto add = [&](const char* what, double limit, int cases, auto error) {
      checks.push_back({name + ": " + what, limit, cases,
                        [=](Random& random) { return error(random, device); }});
    };
    add("training", rounding, device.uses_cpu_kernels() ? 150 : 10, train_alone<random_training>);
    add("inference", rounding, 40, infer<random_training>);
    add("training a graph", graph_factor * rounding, device.uses_cpu_kernels() ? 300 : 40,
        train_alone<random_branching_training, graph_factor>);
    add("inference on a graph", rounding, device.uses_cpu_kernels() ? 200 : 10,
        infer<random_branching_training>);
    add("a black background", rounding, 10, train_at_zero);
    add("each optimiser on an embedding", rounding, 60, update_table);
    add("an earlier end is a shorter training", exact, 15, end_earlier);
    if (!device.uses_gpu_path()) continue;
    add("a stack", rounding, 30, train_stacked);
    add("a stack's other members change no bit", exact, 15, ignore_neighbours);
  }
  return checks;
}

bool passes(const Check& check, Stream stream, int rounds) {
  double largest = 0;
  for (int index = 0; index < check.cases * rounds; ++index) {
    Random random(stream.child(check.name).child(static_cast<std::uint64_t>(index)));
    const double error = check.error(random);
    if (error > check.limit) std::cout << fmt::format("  case {} errs by {:.2g}\n", index, error);
    largest = std::max(largest, error);
  }
  std::cout << fmt::format("{} {}: largest error {:.2g}\n",
                           largest <= check.limit ? "ok  " : "FAIL", check.name, largest)
            << std::flush;
  return largest <= check.limit;
}

}  // namespace
}  // namespace deepassay::engine

int main(int argc, char** argv) {
  using namespace deepassay;
  try {
    const Stream stream(argc > 1 ? std::stoull(argv[1]) : 1);
    bool passed = true;
    for (const engine::Check& check : engine::all_checks()) {
      if (argc > 3 && !check.name.starts_with(argv[3])) continue;
      passed = engine::passes(check, stream, argc > 2 ? std::stoi(argv[2]) : 1) && passed;
    }
    if (engine::gpu_count() == 0) std::cout << "skipped cuda: LibTorch sees no GPU\n";
    return passed ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}
