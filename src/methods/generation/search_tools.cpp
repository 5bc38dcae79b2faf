#include "methods/generation/search_tools.hpp"

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <numeric>

#include "methods/generation/text/edit_distance.hpp"
#include "project/sets/inputs.hpp"
#include "stats/tsne.hpp"

namespace deepassay::generation {
namespace {

/// An image's values are scaled to lie from 0 to 1, whatever the set's own scale.
Embedder values_of(const MappedModel& mapped) {
  const Picture picture = mapped.measured.spaces[0].picture.value_or(Picture{.white = {1, 1, 1}});
  return [&mapped, picture](const Genome& genome) {
    std::vector<float> values = mapped.domain().sample(genome);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float black = picture.value_of(i, 0);
      values[i] = (values[i] - black) / (picture.value_of(i, 255) - black);
    }
    return values;
  };
}

engine::GradientPath path_from_blank(const MappedModel& mapped, const Layer* embedding) {
  using Quadrature = boost::math::quadrature::gauss<double, 50>;
  engine::GradientPath path{
      preprocess_samples(mapped.measured.context.input(), mapped.domain().blank()),
      embedding != nullptr ? embedding->name : ""};
  // Boost lists the positive half of the nodes on [-1, 1].
  for (std::size_t i = 0; i < Quadrature::abscissa().size(); ++i) {
    for (const double side : {-1.0, 1.0}) {
      path.places.push_back(static_cast<float>((1 + (side * Quadrature::abscissa()[i])) / 2));
      path.weights.push_back(static_cast<float>(Quadrature::weights()[i] / 2));
    }
  }
  return path;
}

/// Sums each word's attributions, where they are positive, under its id.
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

Embedder explainer(const MappedModel& mapped) {
  const Graph& graph = mapped.evaluator.subject().graph;
  const Layer* embedding = embedding_of(graph, graph.inputs[0].name);
  if (embedding == nullptr && mapped.measured.context.input().holds_only_ids())
    throw InputError(
        "explanations of a text need a model that starts with an embedding; choose another "
        "--space");
  return [&mapped, embedding, path = path_from_blank(mapped, embedding)](const Genome& genome) {
    const engine::Batch batch = mapped.batch({&genome.seed, 1}, mapped.domain().sample(genome));
    std::vector<float> attributions = mapped.evaluator.model().integrated_gradients(
        batch, mapped.evaluator.label(genome.seed), path);
    if (embedding != nullptr)
      return by_word(attributions, batch[0].values<float>(), embedding->fields.at("input_dim"));
    for (float& value : attributions) value = std::clamp(value, 0.0F, 1.0F);
    return attributions;
  };
}

}  // namespace

double distance(const Location& left, const Location& right) {
  if (left.numbers.empty()) return static_cast<double>(edit_distance(left.text, right.text));
  return std::sqrt(stats::squared_distance(left.numbers, right.numbers));
}

SearchTools::SearchTools(const MappedModel& mapped) : filter(mapped.domain().filter()) {
  if (mapped.measured.type->enforces_reference_label && mapped.settings().guards == Guards::strict)
    veto.emplace(mapped);
}

SearchTools::SearchTools(const MappedModel& mapped, DistanceSpace space) : SearchTools(mapped) {
  locating_asks_model = space == DistanceSpace::explanation;
  const Domain& domain = mapped.domain();
  const bool has_texts = domain.text(*mapped.measured.genomes[0]).has_value();
  Embedder embed = locating_asks_model ? explainer(mapped) : Embedder();
  for_layout = has_texts ? domain.latent() : values_of(mapped);
  if (space == DistanceSpace::latent) embed = has_texts ? for_layout : domain.latent();
  if (space == DistanceSpace::input && !has_texts) embed = for_layout;
  locate = [&domain, embed](const Genome& genome) {
    return embed ? Location{embed(genome)} : Location{.text = domain.text(genome).value_or("")};
  };
}

}  // namespace deepassay::generation
