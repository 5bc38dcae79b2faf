#include "methods/generation/spaces.hpp"

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <numeric>

#include "methods/generation/text/edit_distance.hpp"
#include "project/sets/inputs.hpp"
#include "stats/tsne.hpp"

namespace deepassay::generation {
namespace {

/// An image's are from 0 to 1, whatever the set's own scale.
Embedder values_of(const Study& study) {
  const Picture picture = study.survey.spaces[0].picture.value_or(Picture{.white = 1});
  return [&study, picture](const Specimen& specimen) {
    std::vector<float> values = study.domain().sample(specimen);
    for (float& value : values) value = (value - picture.black) / (picture.white - picture.black);
    return values;
  };
}

engine::GradientPath path_from_blank(const Study& study, const Layer* embedding) {
  using Rule = boost::math::quadrature::gauss<double, 50>;
  engine::GradientPath path{
      preprocess_samples(study.survey.workshop.input(), study.domain().blank()),
      embedding != nullptr ? embedding->name : ""};
  // Boost lists the positive half of the nodes on [-1, 1].
  for (std::size_t i = 0; i < Rule::abscissa().size(); ++i) {
    for (const double side : {-1.0, 1.0}) {
      path.places.push_back(static_cast<float>((1 + (side * Rule::abscissa()[i])) / 2));
      path.weights.push_back(static_cast<float>(Rule::weights()[i] / 2));
    }
  }
  return path;
}

/// Each word's attributions, where they are positive, summed under its id.
std::vector<float> by_word(std::span<const float> attributions, std::span<const float> ids,
                           std::size_t words) {
  const std::size_t width = attributions.size() / ids.size();
  std::vector<float> sums(words);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const std::span<const float> own = attributions.subspan(i * width, width);
    sums.at(static_cast<std::size_t>(ids[i])) +=
        std::max(0.0F, std::accumulate(own.begin(), own.end(), 0.0F));
  }
  return sums;
}

Embedder explainer(const Study& study) {
  const Graph& graph = study.examiner.subject().graph;
  const Layer* embedding = embedding_of(graph, graph.inputs[0].name);
  if (embedding == nullptr && study.survey.workshop.input().holds_only_ids())
    throw InputError(
        "explanations of a text need a model that starts with an embedding; choose another "
        "--space");
  return [&study, embedding, path = path_from_blank(study, embedding)](const Specimen& specimen) {
    const engine::Batch batch = study.batch({&specimen.seed, 1}, study.domain().sample(specimen));
    std::vector<float> attributions = study.examiner.probe().integrated_gradients(
        batch, study.examiner.label(specimen.seed), path);
    if (embedding != nullptr)
      return by_word(attributions, batch[0].values<float>(), embedding->fields.at("input_dim"));
    for (float& value : attributions) value = std::clamp(value, 0.0F, 1.0F);
    return attributions;
  };
}

}  // namespace

double distance(const Point& left, const Point& right) {
  if (left.numbers.empty()) return static_cast<double>(edit_distance(left.text, right.text));
  return std::sqrt(stats::squared_distance(left.numbers, right.numbers));
}

Instruments::Instruments(const Study& study) : screen(study.domain().screen()) {
  if (study.survey.type->follows_second_opinion && study.settings().guards == Guards::strict)
    veto.emplace(study);
}

Instruments::Instruments(const Study& study, std::string_view space) : Instruments(study) {
  locating_asks_model = space == "explanation";
  const Domain& domain = study.domain();
  const bool has_texts = domain.text(*study.survey.forms[0]).has_value();
  Embedder embed = locating_asks_model ? explainer(study) : Embedder();
  for_layout = has_texts ? domain.latent() : values_of(study);
  if (space == "latent") embed = has_texts ? for_layout : domain.latent();
  if (space == "input" && !has_texts) embed = for_layout;
  locate = [&domain, embed](const Specimen& specimen) {
    return embed ? Point{embed(specimen)} : Point{.text = domain.text(specimen).value_or("")};
  };
}

}  // namespace deepassay::generation
