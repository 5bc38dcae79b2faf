#include <algorithm>
#include <cmath>

#include "engine/engine.hpp"
#include "formats/yaml.hpp"
#include "subject/project.hpp"
#include "subject/split.hpp"
#include "subject/starter/draft.hpp"
#include "subject/steps.hpp"

namespace deepassay::starter {
namespace {

/// From the commonest.
std::vector<Names> usual_scalings(const Input& input, const Shape& shape, bool scales_itself) {
  const auto [least, most] = value_range(input);
  if (shape.size() == 1 && (least != 0 || most != 255)) return {{}, {"standardize"}};
  if (least < 0 || most > 255) return {{}};
  const std::string white = most > 1 ? "255" : "1";
  const std::string to_unit = "{divide: " + white + "}";
  std::vector<Names> all{{to_unit}, {}};
  if (most <= 1) all = {{}, {"{multiply: 255}"}};
  if (scales_itself && most > 1) std::swap(all[0], all[1]);
  all.push_back({most > 1 ? "{divide: 127.5}" : "{multiply: 2}", "{subtract: 1}"});
  all.push_back({"{standardize: set}"});
  if (shape.size() == 3 && (shape[0] == 3 || shape[2] == 3)) {
    // ImageNet's statistics, as torchvision and as Keras' ResNet and VGG use them.
    all.push_back(
        {to_unit, "{subtract: [0.485, 0.456, 0.406]}", "{divide: [0.229, 0.224, 0.225]}"});
    if (shape[2] == 3 && most > 1)
      all.push_back({"{color: bgr}", "{subtract: [103.939, 116.779, 123.68]}"});
    all.push_back({"{standardize: channel}"});
  }
  all.push_back({"{standardize: image}"});
  return all;
}

bool scales_itself(const Graph& graph, const std::string& input) {
  const auto scales = [](const Layer& layer) {
    return layer.type == "rescaling" || layer.type == "normalization";
  };
  const auto weighs = [](const Layer& layer) { return layer.fields.contains("use_bias"); };
  return graph.inputs[0].name == input &&
         std::ranges::find_if(graph.layers, scales) < std::ranges::find_if(graph.layers, weighs);
}

class Trials {
 public:
  Trials(const RawSet& train, const Path& folder, const Draft& draft)
      : project_(make_project(parse_yaml(draft.render(), "the new project"), folder,
                              Purpose::as_data_allow)),
        train_(train),
        folder_(folder),
        rows_(stratified_rows(train, std::min<std::size_t>(train.rows(), 400), 0)),
        inputs_(subject().train()->inputs()) {}

  const Subject& subject() const { return project_.subject; }
  const Input& input(std::size_t index) const { return inputs_[index]; }

  struct Score {
    double loss;
    double metric;
  };

  /// Of the file's weights, on some training rows. The steps stay in force.
  Score with_steps(std::size_t index, const Names& steps) {
    const Setting listed = parse_yaml("[" + join_words(steps, ", ") + "]", "steps");
    inputs_[index] = Pipeline::of(&listed, train_, index, folder_).apply(train_, index);
    const DataView view =
        DataView::of(std::make_shared<Dataset>(inputs_, subject().train()->targets()))
            .select(rows_);
    const Subject& own = subject();
    const Outcomes outcomes =
        engine::evaluate({own.graph, own.file_weights, own.task, own.recipe.loss}, view, {});
    const double loss = Metric{"loss"}.of(own.task, view.targets, outcomes);
    return {std::isnan(loss) ? HUGE_VAL : loss, own.metric.of(own.task, view.targets, outcomes)};
  }

 private:
  Project project_;
  const RawSet& train_;
  const Path& folder_;
  std::vector<std::size_t> rows_;
  std::vector<Input> inputs_;
};

/// The commonest way that is about as good as any. The loss alone would mislead, as larger inputs
/// make a timid classifier look surer.
std::size_t choose(const std::vector<Trials::Score>& scores, bool classifies) {
  const double least_loss = std::ranges::min(scores, {}, &Trials::Score::loss).loss;
  const auto is_plausible = [&](const Trials::Score& score) {
    return score.loss <=
           (classifies ? least_loss + 0.5 : least_loss + (0.1 * std::abs(least_loss)));
  };
  double best_accuracy = 0;
  for (const Trials::Score& score : scores) {
    if (is_plausible(score)) best_accuracy = std::fmax(best_accuracy, score.metric);
  }
  const auto chosen = std::ranges::find_if(scores, [&](const Trials::Score& score) {
    return is_plausible(score) && (!classifies || score.metric >= best_accuracy - 0.01);
  });
  return chosen == scores.end() ? 0 : static_cast<std::size_t>(chosen - scores.begin());
}

}  // namespace

void guess_scaling(const RawSet& train, const Path& folder, Draft& draft, Names& guesses) {
  Trials trials(train, folder, draft);
  const Subject& subject = trials.subject();
  for (std::size_t index = 0; index < draft.preprocess.size(); ++index) {
    auto& [name, steps] = draft.preprocess[index];
    const Shape& shape = subject.graph.inputs[index].shape;
    if (trials.input(index).holds_only_ids() || shape.empty()) continue;
    std::vector<Names> ways =
        usual_scalings(trials.input(index), shape, scales_itself(subject.graph, name));
    std::erase_if(ways, [&](const Names& way) {
      return train.stands_in && !way.empty() && way[0].find("standardize") != std::string::npos &&
             way[0] != "{standardize: image}";
    });
    std::vector<Trials::Score> scores;
    for (Names& way : ways) {
      way.insert(way.begin(), steps.begin(), steps.end());
      scores.push_back(trials.with_steps(index, way));
    }
    steps = ways[choose(scores, subject.task.is_classification())];
    draft.preprocess_comment =
        "# A guess: of the usual scalings, none suits the file's weights clearly better.\n";
    guesses.push_back(
        fmt::format("the scaling of {} is guessed as [{}], which gives {} {:.3g} on some {} rows",
                    quote(name), join_words(steps, ", "), subject.metric.name,
                    trials.with_steps(index, steps).metric, train.stands_in ? "test" : "training"));
  }
}

}  // namespace deepassay::starter
