#include "cases.hpp"

#include <cmath>

#include "dice.hpp"
#include "graphs.hpp"
#include "sequential.hpp"

namespace deepassay::engine {
namespace {

class LayerDice : public Dice {
 public:
  using Dice::Dice;

  Json weighted(Json fields) {
    fields["use_bias"] = !one_in(4);
    fields["frozen"] = one_in(6);
    fields["activation"] = among({"relu", "relu", "relu", "linear", "tanh"});
    if (one_in(6)) fields["kernel_regularizer"] = named_penalty("l2");
    return fields;
  }

  void add_noise(Json& layers) {
    if (one_in(3)) layers.push_back({{"dropout", {{"rate", 0.3}}}});
    if (one_in(10)) layers.push_back({{"gaussian_noise", {{"stddev", 0.1}}}});
  }

  /// Only the first may shrink its input by much.
  void add_block(Json& layers, std::size_t axes, bool is_first) {
    const std::string suffix = std::to_string(axes) + "d";
    const auto padding = [&] { return is_first ? among({"same", "valid"}) : Json("same"); };
    layers.push_back({{"conv" + suffix, weighted({{"filters", between(1, one_in(3) ? 40 : 9)},
                                                  {"kernel_size", each(axes, 1, 5)},
                                                  {"strides", each(axes, 1, one_in(4) ? 2 : 1)},
                                                  {"padding", padding()}})}});
    if (!one_in(3)) {
      const Json size = each(axes, 2, 3);
      layers.push_back({{(one_in(6) ? "average_pool" : "max_pool") + suffix,
                         {{"pool_size", size},
                          {"strides", one_in(4) ? each(axes, 1, 3) : size},
                          {"padding", padding()}}}});
    }
    add_noise(layers);
  }
};

struct Head {
  const char* activation;
  Loss loss;
  Task task;
};

const std::vector<Head>& heads() {
  static const std::vector<Head> all{{"softmax", {"sparse_categorical_crossentropy"}, {5, 5}},
                                     {"linear", {"categorical_crossentropy", true}, {3, 3}},
                                     {"sigmoid", {"binary_crossentropy"}, {1, 2}},
                                     {"linear", {"mean_squared_error"}, {2}},
                                     {"softmax", {"mean_squared_error"}, {4, 4}},
                                     {"tanh", {"huber_loss"}, {1}}};
  return all;
}

}  // namespace

DataView random_rows(const Shape& sample, std::int64_t rows, const Task& task, Random& random,
                     std::size_t ids) {
  std::vector<float> x(rows * element_count(sample));
  std::vector<float> y(rows * task.target_width());
  for (float& value : x) value = ids > 0 ? static_cast<float>(random.below(ids)) : random.normal();
  for (float& value : y)
    value =
        task.is_classification() ? static_cast<float>(random.below(task.classes)) : random.normal();
  Shape shape = sample;
  shape.insert(shape.begin(), rows);
  return DataView::of(std::make_shared<Dataset>(std::vector<Input>{{Array(shape, x)}}, y));
}

Training random_training(Random& random) {
  LayerDice dice(random);
  const auto axes = dice.among({0, 1, 2, 2, 2}).get<std::size_t>();
  const Layout layout = dice.one_in(3) ? Layout::channels_first : Layout::channels_last;
  auto input = dice.each(axes, 12, axes == 1 ? 60 : 18).get<Shape>();
  input.insert(layout == Layout::channels_last ? input.end() : input.begin(),
               dice.between(1, axes == 0 ? 700 : 3));
  Json layers = Json::array();
  for (std::int64_t block = 0, blocks = axes == 0 ? 0 : dice.between(1, 3); block < blocks; ++block)
    dice.add_block(layers, axes, block == 0);
  if (dice.one_in(5)) layers.push_back({{"dense", dice.weighted({{"units", dice.between(1, 9)}})}});
  layers.push_back({{"flatten", Json::object()}});
  for (std::int64_t depth = dice.between(0, 2); depth > 0; --depth) {
    layers.push_back({{"dense", dice.weighted({{"units", dice.between(1, 70)}})}});
    dice.add_noise(layers);
  }
  const auto& [activation, loss, task] = heads()[random.below(heads().size())];
  layers.push_back({{"dense", {{"units", task.outputs}, {"activation", activation}}}});

  const std::int64_t rows = dice.between(1, 14);
  Training training{
      .graph = sequential_graph(input, layers, layout),
      .recipe = Recipe{optimizer_preset("sgd"), loss, 2, dice.between((rows / 2) + 1, rows)},
      .task = task,
      .data = random_rows(input, rows, task, random),
      .stream = Stream(random.bits())};
  if (dice.one_in(3)) training.validation = random_rows(input, 3, task, random);
  if (Random(training.stream.child("options")).below(4) == 0) {
    Optimizer& optimizer = training.recipe.optimizer;
    optimizer.gradient_accumulation_steps = 2;
    optimizer.fixed_decay = 0.01;
    optimizer.rate_schedule = {"inverse_time_decay",
                               {{"decay_steps", 1}, {"decay_rate", 0.5}, {"staircase", false}}};
    training.recipe.loss.weight = 0.1;
    training.recipe.loss.is_summed = true;
  }
  if (task.is_classification() && dice.one_in(3)) {
    training.recipe.label_smoothing = 0.1;
    training.recipe.weighting.class_weights.assign(task.classes, 0.5);
    training.recipe.weighting.class_weights[0] = 2;
  }
  return training;
}

Training random_branching_training(Random& random) {
  const auto& [activation, loss, task] = heads()[random.below(heads().size())];
  const auto [graph, ids] =
      random_graph(random, static_cast<std::int64_t>(task.outputs), activation);
  const Shape& input = graph.inputs[0].shape;
  // The second batch is shorter, so that a plan meets two sizes.
  const std::int64_t batch = Dice(random).between(5, 8);
  Training training{.graph = graph,
                    .recipe = Recipe{optimizer_preset("sgd"), loss, 2, batch},
                    .task = task,
                    .data = random_rows(input, batch + 4, task, random, ids),
                    .validation = random_rows(input, 3, task, random, ids),
                    .stream = Stream(random.bits())};
  training.recipe.optimizer.learning_rate = 0.03;
  return training;
}

Training training_on_a_black_background(Random& random) {
  LayerDice dice(random);
  const Shape input{dice.between(7, 12), dice.between(7, 12), 16};
  const Json convolution{{"filters", 16},
                         {"kernel_size", {3, 3}},
                         {"padding", dice.among({"same", "valid"})},
                         {"activation", "relu"}};
  const Json layers{
      {{"conv2d", convolution}}, {{"flatten", Json::object()}}, {{"dense", {{"units", 1}}}}};
  std::vector<float> x(2 * element_count(input));
  for (int spot = 0; spot < 6; ++spot) x[random.below(x.size())] = random.normal();
  const Array images({2, input[0], input[1], input[2]}, x);
  return {.graph = sequential_graph(input, layers),
          .recipe = Recipe{optimizer_preset("sgd"), {"mean_squared_error"}, 1, 2},
          .task = Task{1},
          .data = DataView::of(
              std::make_shared<Dataset>(std::vector<Input>{{images}}, std::vector<float>{1, -2})),
          .stream = Stream(random.bits())};
}

double difference(std::span<const float> left, std::span<const float> right) {
  double largest = left.size() == right.size() ? 0 : HUGE_VAL;
  for (std::size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    if (left[i] == right[i] || (std::isnan(left[i]) && std::isnan(right[i]))) continue;
    const double gap = std::abs(left[i] - right[i]) / std::max(1.0F, std::abs(right[i]));
    largest = std::max(largest, std::isnan(gap) ? HUGE_VAL : gap);
  }
  return largest;
}

double difference(const Trained& left, const Trained& right) {
  if (left.divergence != right.divergence) return HUGE_VAL;
  const auto floats = [](const LossCurve& curve) {
    std::vector<float> all;
    for (const auto* values : {&curve.loss, &curve.validation_loss}) {
      for (const double value : *values) all.push_back(static_cast<float>(value));
    }
    return all;
  };
  double largest = difference(floats(left.curve), floats(right.curve));
  for (const auto& [name, array] : right.weights)
    largest = std::max(largest, difference(left.weights.at(name).to_floats(), array.to_floats()));
  return largest;
}

}  // namespace deepassay::engine
