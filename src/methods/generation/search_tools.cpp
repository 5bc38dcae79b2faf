#include "methods/generation/search_tools.hpp"

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <numeric>

#include "methods/generation/text/edit_distance.hpp"
#include "project/sets/inputs.hpp"
#include "stats/tsne.hpp"
#include "training/capabilities.hpp"

namespace deepassay::generation {
namespace {

/// An outline does not tell the size of a vocabulary. Ids beyond this share their sums with others.
constexpr std::size_t assumed_words = 1U << 16U;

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
    sums[static_cast<std::size_t>(ids[i]) % words] +=
        std::max(0.0F, std::accumulate(own.begin(), own.end(), 0.0F));
  }
  return sums;
}

/// The outline of a script's model does not tell which layer reads which input.
const Layer* first_embedding(const Graph& graph) {
  if (!graph.layers[0].outline) return embedding_of(graph, graph.inputs[0].name);
  const auto found = std::ranges::find(graph.layers, "embedding", &Layer::type);
  return found != graph.layers.end() ? &*found : nullptr;
}

Embedder explainer(const MappedModel& mapped) {
  const Subject& subject = mapped.subject();
  if (const std::string reason = unmet_need(subject, {.model = true}); !reason.empty())
    throw InputError("the space 'explanation' does not apply: {}; choose another --space", reason);
  const bool has_ids = mapped.measured.context.input().holds_only_ids();
  const Layer* embedding = has_ids ? first_embedding(subject.graph) : nullptr;
  if (embedding == nullptr && has_ids)
    throw InputError(
        "explanations of a text need a model that starts with an embedding; choose another "
        "--space");
  return [&mapped, embedding, path = path_from_blank(mapped, embedding)](const Genome& genome) {
    const engine::Batch batch = mapped.measured.batch(std::array{&genome});
    std::vector<float> attributions = mapped.evaluator.model().integrated_gradients(
        batch, mapped.evaluator.label(genome.seed), path);
    if (embedding != nullptr)
      return by_word(attributions, batch[0].values<float>(),
                     embedding->fields.value("input_dim", assumed_words));
    for (float& value : attributions) value = std::clamp(value, 0.0F, 1.0F);
    return attributions;
  };
}

}  // namespace

double distance(const Location& left, const Location& right) {
  if (left.numbers.empty()) return static_cast<double>(edit_distance(left.text, right.text));
  return std::sqrt(stats::squared_distance(left.numbers, right.numbers));
}

SearchTools::SearchTools(const MappedModel& mapped)
    : reference(mapped.measured),
      obeys_reference(mapped.measured.type->enforces_reference_label &&
                      mapped.settings().guards == Guards::strict) {}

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
