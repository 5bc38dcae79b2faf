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
  if (shape.size() == 1 && !(least == 0 && most == 255)) return {{}, {"standardize"}};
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
      : project_(make_project(parse_yaml(draft.render(), "the new project"), folder)),
        train_(train),
        folder_(folder),
        rows_(stratified_rows(train, std::min<std::size_t>(train.rows(), 200), 0)),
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

}  // namespace

void guess_scaling(const RawSet& train, const Path& folder, Draft& draft, Names& guesses) {
  Trials trials(train, folder, draft);
  const Subject& subject = trials.subject();
  for (std::size_t index = 0; index < draft.preprocess.size(); ++index) {
    auto& [name, steps] = draft.preprocess[index];
    const Shape& shape = subject.graph.inputs[index].shape;
    if (trials.input(index).holds_only_ids() || shape.empty()) continue;
    const Names fitting = steps;
    std::optional<Trials::Score> best;
    for (const Names& scaling :
         usual_scalings(trials.input(index), shape, scales_itself(subject.graph, name))) {
      Names all = fitting;
      all.insert(all.end(), scaling.begin(), scaling.end());
      const Trials::Score score = trials.with_steps(index, all);
      // A rarer way must be clearly better: larger inputs alone make a timid model look surer.
      const bool is_surer_only = subject.task.is_classification() && best &&
                                 score.metric <= best->metric && best->loss < 1;
      if (best && (score.loss > 0.8 * best->loss || is_surer_only)) continue;
      best = score;
      steps = all;
    }
    const std::string found = fmt::format("{} {:.3g} on some training rows", subject.metric.name,
                                          trials.with_steps(index, steps).metric);
    draft.preprocess_comment = fmt::format(
        "# A guess: of the usual scalings, the file's weights do best with this ({}).\n", found);
    guesses.push_back(
        fmt::format("the scaling of {} is [{}], with which the file's weights do best ({})",
                    quote(name), join_words(steps, ", "), found));
  }
}

}  // namespace deepassay::starter
