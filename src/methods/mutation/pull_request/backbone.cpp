#include "methods/mutation/pull_request/backbone.hpp"

#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "training/backbone.hpp"

namespace deepassay::mutation {
namespace {

/// The features of all sets are held in memory, and this many floats take 2 GB.
constexpr std::size_t most_values = 500'000'000;

}  // namespace

std::optional<std::string> replace_backbone(Subject& subject, Store& store,
                                            const engine::Device& device, int workers) {
  const BackboneCut cut = cut_of(subject.graph);
  if (cut.backbone_layers == 0 || cut.head.empty()) return std::nullopt;
  const auto left = [](std::string_view reason) {
    return fmt::format("The frozen layers run in every training, because {}.", reason);
  };
  if (subject.augmentation) return left("the inputs are augmented");
  if (cut.crossing.size() != 1) return left("the others read more than one of their results");
  const SplitGraph split(subject.graph, cut);
  const Graph& backbone = split.backbone;
  const std::size_t width = element_count(split.feature_shape());
  std::size_t rows = 0;
  for (const NamedSet& set : subject.sets) rows += set.data->rows();
  if (rows * width > most_values) return left("their features would take over 2 GB");

  // The features are stored, because those of another processor would differ in their last bits,
  // and that would change the store key of every instance.
  const std::string model = fmt::format("{} {} {}", to_text(Json(backbone)), subject.start_digest,
                                        engine::numerics_version);
  for (NamedSet& set : subject.sets) {
    const std::string name = digest_of(model + set.data->digest()) + ".features";
    Entry entry = store.load(name).value_or(Entry());
    if (entry.arrays.empty()) {
      std::vector<float> values(set.data->rows() * width);
      for_each_index(SplitGraph::parts_of(*set.data), workers, [&](std::size_t part) {
        split.compute_features(subject.start_weights, *set.data, part, device, values);
      });
      entry.arrays["features"] = split.as_features(std::move(values));
      store.save(name, entry);
    }
    set.data = std::make_shared<Dataset>(std::vector{Input{entry.arrays.at("features")}},
                                         set.data->targets());
  }
  subject.graph = split.head;
  return fmt::format("The features of {}, up to {}, are computed once.",
                     count_of(cut.backbone_layers, "frozen layer"), quote(backbone.outputs[0]));
}

}  // namespace deepassay::mutation
