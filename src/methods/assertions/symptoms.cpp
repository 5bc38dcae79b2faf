#include "methods/assertions/symptoms.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <map>

#include "stats/describe.hpp"

namespace deepassay::assertions {
namespace {

using Column = Eigen::ArrayXd;

constexpr std::string_view letters =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+-";
constexpr double last_step = letters.size() - 1;
constexpr std::size_t most_inputs = 4000;
/// This keeps logarithms and ratios finite for a model that answers everything alike.
constexpr double tiny = 1e-9;

std::string as_letters(const Column& values, std::array<double, 2>& range) {
  if (values.size() == 0) return "";
  range = {values.minCoeff(), values.maxCoeff()};
  std::string text;
  for (const double value : values) {
    const double step = (value - range[0]) / (range[1] - range[0] + tiny) * last_step;
    text += letters[std::lround(std::clamp(step, 0.0, last_step))];
  }
  return text;
}

Column from_letters(const std::string& text, const std::array<double, 2>& range) {
  return Column::NullaryExpr(std::ssize(text), [&](Eigen::Index i) {
    return range[0] +
           (static_cast<double>(letters.find(text[i])) / last_step * (range[1] - range[0]));
  });
}

/// Returns a function of each of the inputs that a pattern covers.
template <class Function>
Column on_inputs(const Exam& exam, const Function& of_row) {
  const std::size_t count = std::min(exam.rows(), most_inputs);
  return Column::NullaryExpr(static_cast<Eigen::Index>(count), [&](Eigen::Index i) {
    return static_cast<double>(of_row(static_cast<std::size_t>(i) * exam.rows() / count));
  });
}

double mean_of_row(std::span<const float> values, std::size_t row, std::size_t width) {
  return Eigen::Map<const Eigen::ArrayXf>(&values[row * width], static_cast<Eigen::Index>(width))
      .mean();
}

/// For quantities this is the signed error. Otherwise it is the log-odds against the right answer,
/// which a model's confidence scales about linearly.
Column difficulties(const Exam& exam, const Outcomes& outcomes) {
  return on_inputs(exam, [&](std::size_t row) {
    if (!exam.task.is_regression())
      return std::log(std::expm1(std::clamp<double>(outcomes.losses[row], 1e-6, 16)));
    return mean_of_row(outcomes.outputs, row, exam.task.outputs) -
           mean_of_row(exam.targets, row, exam.task.outputs);
  });
}

double mean_loss(const Outcomes& outcomes) {
  const std::vector<double> losses(outcomes.losses.begin(), outcomes.losses.end());
  return std::max(stats::mean(losses), tiny);
}

Column class_losses(const Exam& exam, const Outcomes& outcomes) {
  const auto classes = static_cast<Eigen::Index>(exam.task.classes);
  Column sums = Column::Zero(classes);
  Column sizes = Column::Zero(classes);
  for (std::size_t row = 0; classes > 0 && row < exam.rows(); ++row) {
    const auto label = static_cast<Eigen::Index>(exam.targets[row]);
    sums[label] += std::max(outcomes.losses[row], 0.0F);
    ++sizes[label];
  }
  return ((sums / sizes.max(1)) + (mean_loss(outcomes) / 10)).log();
}

double deviation_of(const Column& values) {
  return std::sqrt((values - values.mean()).square().mean()) + tiny;
}

/// Sorts the values, and takes their median from them.
std::vector<double> around_median(std::vector<double> values) {
  std::ranges::sort(values);
  const double median = stats::quantile(values, 0.5);
  for (double& value : values) value -= median;
  return values;
}

/// Each class with several inputs is a group, and all other inputs make one.
std::vector<std::vector<Eigen::Index>> groups_of(const Exam& exam) {
  constexpr std::size_t fewest = 5;
  const Column labels = on_inputs(
      exam, [&](std::size_t row) { return exam.task.is_classification() ? exam.targets[row] : 0; });
  std::map<double, std::vector<Eigen::Index>> members;
  for (Eigen::Index i = 0; i < labels.size(); ++i) members[labels[i]].push_back(i);
  std::vector<std::vector<Eigen::Index>> groups(1);
  for (const auto& [label, own] : members) {
    std::vector<Eigen::Index>& group = own.size() < fewest ? groups[0] : groups.emplace_back();
    group.insert(group.end(), own.begin(), own.end());
  }
  if (groups[0].empty()) groups.erase(groups.begin());
  return groups;
}

/// Tells how the run's difficulties follow the healthy ones: within the classes, and between them.
void add_of_pattern(const Exam& exam, Column own, Column healthy, Symptoms& all) {
  const double spread = deviation_of(own);
  all.insert(all.end(), {std::log(spread), own.mean() / spread});
  std::vector<std::pair<double, double>> means;
  for (const std::vector<Eigen::Index>& group : groups_of(exam)) {
    const auto [own_mean, healthy_mean] =
        means.emplace_back(own(group).mean(), healthy(group).mean());
    own(group) -= own_mean;
    healthy(group) -= healthy_mean;
  }
  const auto slope_on = [](const Column& y, const Column& x) {
    return (y * x).sum() / (x.square().sum() + tiny);
  };
  const double slope = slope_on(own, healthy);
  const Column rest = own - (slope * healthy);
  Column bend = healthy.square() - healthy.square().mean();
  bend -= slope_on(bend, healthy) * healthy;
  std::vector<double> shifts;
  shifts.reserve(means.size());
  for (const auto& [own_mean, healthy_mean] : means)
    shifts.push_back((own_mean - (slope * healthy_mean)) / spread);
  shifts = around_median(shifts);
  all.insert(all.end(), {std::log(deviation_of(rest) / spread), slope_on(rest, bend) / spread,
                         std::log(stats::population_deviation(shifts) + tiny), shifts.front(),
                         shifts.back(), shifts[std::max<std::size_t>(shifts.size(), 2) - 2]});
}

void add_of_classes(const Exam& exam, const HealthyPattern& pattern, const Outcomes& outcomes,
                    Symptoms& all) {
  const Column rises =
      class_losses(exam, outcomes) - from_letters(pattern.classes, pattern.class_range);
  Eigen::Index worst = 0;
  rises.maxCoeff(&worst);
  double wrong = 0;
  double wrong_in_worst = 0;
  std::vector<double> taken_for(exam.task.classes);
  for (std::size_t row = 0; row < exam.rows(); ++row) {
    if (static_cast<float>(outcomes.classes[row]) == exam.targets[row]) continue;
    ++wrong;
    if (exam.targets[row] != static_cast<float>(worst)) continue;
    ++wrong_in_worst;
    ++taken_for[outcomes.classes[row]];
  }
  const auto rows = static_cast<double>(exam.rows());
  const std::vector<double> confidences = outcomes.confidences_for(exam.task);
  const std::vector<double> sorted = around_median({rises.begin(), rises.end()});
  all.insert(all.end(), {std::log((wrong + 1) / rows) - all[0],
                         confidences.empty() ? NAN : stats::mean(confidences) - 1 + (wrong / rows),
                         std::ranges::max(taken_for) / (wrong_in_worst + 3), sorted.back(),
                         sorted[sorted.size() - 2]});
}

/// Tells the shape of the errors' distribution, and how they follow the healthy ones and the
/// target.
Symptoms of_regression(const Exam& exam, const Column& own, const Column& healthy) {
  const Column squares = own.square();
  const double size = std::log(squares.mean() + tiny);
  Symptoms all{size};
  for (const double fraction : {0.25, 0.5, 0.75, 0.9, 0.99})
    all.push_back(std::log(stats::quantile({squares.begin(), squares.end()}, fraction) + tiny) -
                  size);
  Column target = on_inputs(
      exam, [&](std::size_t row) { return mean_of_row(exam.targets, row, exam.task.outputs); });
  const double unit = deviation_of(target);
  target = (target - target.mean()) / unit;
  Eigen::MatrixXd terms(own.size(), 4);
  terms << Column::Ones(own.size()), healthy / unit, target, target.square();
  const Eigen::VectorXd errors = own / unit;
  const Eigen::Matrix4d products =
      (terms.transpose() * terms) + (tiny * Eigen::Matrix4d::Identity());
  const Eigen::Vector4d weights = products.inverse() * (terms.transpose() * errors);
  all.insert(all.end(), weights.begin(), weights.end());
  all.push_back(std::log(deviation_of(errors - (terms * weights))) - (size / 2));
  return all;
}

}  // namespace

void HealthyPattern::declare(Fields& fields) {
  fields("inputs", inputs, "How hard healthy runs find up to 4,000 inputs, a letter for each");
  fields("range", range, "What the first and the last of the 64 letters stand for");
  fields("classes", classes, "The same for the logarithm of each class's loss");
  fields("class_range", class_range, "What its letters stand for");
}

HealthyPattern HealthyPattern::of(const Exam& exam, std::span<const Outcomes> healthy) {
  Column inputs = difficulties(exam, healthy[0]);
  Column classes = class_losses(exam, healthy[0]);
  for (const Outcomes& run : healthy.subspan(1)) {
    inputs += difficulties(exam, run);
    classes += class_losses(exam, run);
  }
  const auto count = static_cast<double>(healthy.size());
  HealthyPattern pattern;
  pattern.inputs = as_letters(inputs / count, pattern.range);
  pattern.classes = as_letters(classes / count, pattern.class_range);
  return pattern;
}

bool HealthyPattern::fits(const Exam& exam) const {
  return inputs.size() == std::min(exam.rows(), most_inputs) &&
         classes.size() == exam.task.classes &&
         (inputs + classes).find_first_not_of(letters) == std::string::npos;
}

Symptoms symptoms_of(const Exam& exam, const HealthyPattern& pattern, const Outcomes& outcomes) {
  const Column own = difficulties(exam, outcomes);
  const Column healthy = from_letters(pattern.inputs, pattern.range);
  if (exam.task.is_regression()) return of_regression(exam, own, healthy);
  Symptoms all{std::log(mean_loss(outcomes))};
  add_of_pattern(exam, own, healthy, all);
  if (exam.task.is_classification()) add_of_classes(exam, pattern, outcomes, all);
  return all;
}

}  // namespace deepassay::assertions
