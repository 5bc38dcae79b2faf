#include "methods/generation/features.hpp"

#include <algorithm>
#include <cmath>

#include "core/not_applicable.hpp"
#include "core/registry.hpp"
#include "project/program/extension.hpp"
#include "project/project.hpp"

namespace deepassay::generation {
namespace {

bool is_called(const Feature& feature, std::string_view name) {
  const auto matches = [&](const std::string& known) { return to_lower(known) == to_lower(name); };
  return matches(feature.name) || std::ranges::any_of(feature.aliases, matches);
}

Feature find_feature(const std::vector<Feature>& own, const ColumnFeatures& columns,
                     const std::string& name) {
  for (const Feature& feature : own) {
    if (is_called(feature, name)) return feature;
  }
  if (std::optional<Feature> column = columns.find(name)) return *column;
  Names known = names_of(own);
  std::ranges::copy(columns.names(), std::back_inserter(known));
  throw InputError("{}", unknown_name("feature", name, known));
}

/// An extension gets texts as strings, and other inputs as their set stores them.
Message batch_of(std::span<const Genome* const> genomes, const Input& input, const Domain* domain,
                 const SampleSpace& space) {
  Message batch;
  std::vector<float> samples;
  for (const Genome* genome : genomes) {
    if (const auto text = domain != nullptr ? domain->text(*genome) : std::nullopt) {
      batch.fields["texts"].push_back(*text);
      continue;
    }
    const std::vector<float> sample =
        domain != nullptr ? domain->sample(*genome) : stored_samples(input, {&genome->seed, 1});
    samples.insert(samples.end(), sample.begin(), sample.end());
  }
  if (!samples.empty()) batch.arrays.push_back(space.to_array(samples));
  return batch;
}

Feature feature_of(const std::shared_ptr<const Extension>& extension, const DomainContext& context,
                   const Domain* domain, const SampleSpace& space) {
  const Setting* whole = extension->entry.find("whole");
  const Stream stream = Stream(context.project.subject.seed).child(extension->name);
  const auto measure_all = [extension, stream, domain, &space,
                            &input = context.input()](std::span<const Genome* const> genomes) {
    const Array values = extension->call(batch_of(genomes, input, domain, space), stream).at(0);
    return std::vector(values.values<double>().begin(), values.values<double>().end());
  };
  return {.name = extension->name,
          .meaning = extension->meaning,
          .measure = [=](const Genome& one) { return measure_all(std::array{&one})[0]; },
          .whole = whole != nullptr && whole->flag(),
          .measure_all = measure_all};
}

const Setting* bounds_of(const Feature& feature, const GenerationSettings& settings) {
  const Setting* all = settings.section.find("bounds");
  if (all == nullptr) return nullptr;
  for (const Setting& entry : all->entries()) {
    if (is_called(feature, entry.name)) return &entry;
  }
  return nullptr;
}

}  // namespace

std::vector<Feature> input_features(const DomainContext& context, const Domain* domain,
                                    const SampleSpace& space) {
  std::vector<Feature> own = domain != nullptr ? domain->features() : std::vector<Feature>();
  for (const auto& extension : of_kind(context.project.subject.extensions, "feature")) {
    // The user's feature takes the place of one of ours that has its name.
    const auto taken = std::ranges::find_if(
        own, [&](const Feature& one) { return is_called(one, extension->name); });
    (taken != own.end() ? *taken : own.emplace_back()) =
        feature_of(extension, context, domain, space);
  }
  return own;
}

std::array<Feature, 2> choose_features(const GenerationSettings& settings, bool has_domain,
                                       const std::vector<Feature>& own,
                                       const ColumnFeatures& columns) {
  const auto find = [&](const Setting& place, const std::string& name) {
    return place.placing_errors([&] { return find_feature(own, columns, name); });
  };
  if (const Setting* bounds = settings.section.find("bounds")) {
    for (const Setting& entry : bounds->entries()) find(entry, entry.name);
  }
  std::vector<Feature> chosen;
  if (const Setting* given = settings.section.find("features")) {
    if (given->items().empty() || given->items().size() > 2)
      given->fail("a map has one or two features, not {}", given->items().size());
    for (const Setting& item : given->items()) chosen.push_back(find(item, item.text()));
    if (chosen.size() == 2 && chosen[0].name == chosen[1].name)
      given->fail("name two different features");
  } else {
    chosen = has_domain ? own : columns.first_two();
  }
  for (const Feature& feature : chosen) {
    if (feature.levels.size() <= ColumnFeatures::most_levels) continue;
    throw NotApplicable(
        "{} has more different values that are not numbers than a map's limit of {}",
        quote(feature.name), ColumnFeatures::most_levels);
  }
  chosen.push_back({.measure = [](const Genome& /*genome*/) { return 0.0; }, .levels = {""}});
  return {chosen.at(0), chosen.at(1)};
}

Scale scale_of(const Feature& feature, std::span<const double> measures,
               const GenerationSettings& settings, int usual_cells) {
  const Setting* bounds = bounds_of(feature, settings);
  if (!feature.levels.empty()) {
    if (bounds != nullptr) bounds->fail("it is a category, which has no bounds");
    return {.high = static_cast<double>(feature.levels.size() - 1),
            .cells = static_cast<int>(feature.levels.size()),
            .is_category = true};
  }
  Scale scale{.cells = settings.cells.value_or(usual_cells),
              .whole = feature.whole,
              .published_edges = settings.edges == CellEdges::deepatash};
  if (bounds != nullptr) {
    if (bounds->items().size() != 2)
      bounds->fail("give the least and the largest value, as [0, 100]");
    scale.low = bounds->items()[0].number();
    scale.high = bounds->items()[1].number();
    if (scale.low >= scale.high) bounds->fail("the first bound must be below the second");
    return scale;
  }
  std::vector<double> values;
  for (const double measure : measures) {
    if (!std::isnan(measure)) values.push_back(feature.whole ? std::trunc(measure) + 0.0 : measure);
  }
  if (values.empty())
    throw InputError("none of the inputs has a value for {}", quote(feature.name));
  scale.low = std::ranges::min(values);
  scale.high = std::ranges::max(values);
  // Cells that no value can lie in would look like gaps in the data.
  if ((feature.whole || scale.low == scale.high) && scale.high - scale.low + 1 < scale.cells)
    scale.cells = static_cast<int>(scale.high - scale.low) + 1;
  return scale;
}

}  // namespace deepassay::generation
