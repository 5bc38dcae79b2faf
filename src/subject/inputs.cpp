#include "subject/inputs.hpp"

#include "core/registry.hpp"

namespace deepassay {
namespace {

using Kind = PreprocessStep::Kind;

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// A row of numbers can be a grey image in one way only, but a colour image in two: with its
/// channels interleaved, or one after another.
bool reshapes_in_one_way(const Shape& from, const Shape& to) {
  const Shape source = without_ones(from);
  const Shape target = without_ones(to);
  return source == target || target.size() == 1 || (source.size() == 1 && target.size() == 2);
}

void standardize(const Input& training, std::vector<PreprocessStep>& steps) {
  const ColumnSummary columns = summarize_columns({training.values, steps, training.categorical});
  PreprocessStep centre{Kind::subtract};
  PreprocessStep scale{Kind::divide};
  for (std::size_t i = 0; i < columns.mean.size(); ++i) {
    const auto deviation = static_cast<float>(columns.deviation[i]);
    const bool spared = columns.categorical[i];
    centre.operands.push_back(spared ? 0 : static_cast<float>(columns.mean[i]));
    scale.operands.push_back(spared || deviation == 0 ? 1 : deviation);
  }
  steps.insert(steps.end(), {centre, scale});
}

}  // namespace

InputPreparation::InputPreparation(const Setting& preprocess, const Graph& graph,
                                   const RawSet& train) {
  for (const GraphInput& input : graph.inputs) plans_.push_back({input});
  if (train.inputs.size() != plans_.size()) check_fit(train);
  const bool by_input = preprocess.is_map() && plans_.size() > 1;
  if (by_input) preprocess.allow_only(names_of(graph.inputs));
  if (!by_input && plans_.size() > 1 && !preprocess.is_null()) {
    preprocess.fail("the model has several inputs, so give the steps for each: {{{}: [...]}}",
                    plans_[0].input.name);
  }
  for (std::size_t i = 0; i < plans_.size(); ++i) {
    plans_[i].training_shape = sample_shapes(train)[i];
    const Setting* steps = by_input ? preprocess.find(plans_[i].input.name) : &preprocess;
    if (steps == nullptr || steps->is_null()) continue;
    for (const Setting& step : steps->items())
      add_step(step, {train.inputs[i].values, {}, train.categorical}, plans_[i]);
  }
}

void InputPreparation::add_step(const Setting& step, const Input& training, Plan& plan) {
  if (step.is("standardize") || step.is("standardise")) {
    standardize(training, plan.steps);
    return;
  }
  const Names known{"divide", "multiply", "subtract", "reshape", "standardize"};
  if (step.is_scalar()) step.fail("write {{{}: NUMBER}}", step.word(known));
  step.allow_only(known);
  if (step.entries().size() != 1) step.fail("write one step in each item, as their order matters");
  const Setting& entry = step.entries()[0];
  if (entry.name == "standardize") {
    if (entry.is_null() || entry.flag()) standardize(training, plan.steps);
  } else if (entry.name == "reshape") {
    plan.reshape = entry.shape();
  } else {
    const auto operand = static_cast<float>(entry.number());
    Kind kind = entry.name == "divide" ? Kind::divide : Kind::multiply;
    if (entry.name == "subtract") kind = Kind::subtract;
    if (kind == Kind::divide && operand == 0) entry.fail("cannot divide by 0");
    plan.steps.push_back({kind, {operand}});
  }
}

void InputPreparation::check_fit(const RawSet& set) const {
  if (set.inputs.size() != plans_.size()) {
    set.fail("the model has {}, but this set gives {}; list one under 'x' for each, in order",
             count_of(plans_.size(), "input"), set.inputs.size());
  }
  const std::vector<Shape> shapes = sample_shapes(set);
  for (std::size_t i = 0; i < plans_.size(); ++i) {
    const Plan& plan = plans_[i];
    const Shape own = without_ones(shapes[i]);
    const Shape trained = without_ones(plan.training_shape);
    if (own.size() > 1 && trained.size() > 1 && own != trained) {
      set.fail(
          "the samples of {} have the shape {}, but those of the training set {}; save both alike",
          set.inputs[i].source, to_text(shapes[i]), to_text(plan.training_shape));
    }
    const Shape given = plan.reshape.value_or(shapes[i]);
    const bool same_size = element_count(shapes[i]) == element_count(plan.input.shape) &&
                           element_count(given) == element_count(plan.input.shape);
    if (same_size && reshapes_in_one_way(given, plan.input.shape)) continue;
    set.fail("the samples of {} have the shape {}{}, which does not fit the model's input {}; {}",
             set.inputs[i].source, to_text(shapes[i]),
             plan.reshape ? ", reshaped to " + to_text(given) : "", to_text(plan.input.shape),
             same_size
                 ? "if their values are already in that order, add a 'reshape' step under "
                   "'preprocess'"
                 : "change the model's input, the data, or the order of several inputs under 'x'");
  }
}

std::vector<Input> InputPreparation::prepare(const RawSet& set) const {
  check_fit(set);
  std::vector<Input> inputs;
  inputs.reserve(plans_.size());
  for (std::size_t i = 0; i < plans_.size(); ++i) {
    inputs.push_back({set.inputs[i].values, plans_[i].steps, set.categorical});
  }
  return inputs;
}

}  // namespace deepassay
