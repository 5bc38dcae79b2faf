#include "training/edits/edit.hpp"

#include <algorithm>
#include <set>

namespace deepassay {
namespace {

Json describe(const DropRows& edit) {
  return {{"edit", "drop_rows"}, {"grouping", edit.grouping}, {"counts", edit.counts}};
}

Json describe(const CopyRows& edit) {
  return {{"edit", "copy_rows"},
          {"grouping", edit.grouping},
          {"from", edit.from},
          {"to", edit.to},
          {"count", edit.count}};
}

Json describe(const Relabel& edit) {
  Json json{
      {"edit", "relabel"}, {"classes", edit.classes}, {"label", edit.label}, {"count", edit.count}};
  if (!edit.levels.empty()) json["levels"] = edit.levels;
  return json;
}

Json describe(const ReplaceLabel& edit) {
  return {{"edit", "replace_label"},
          {"label", edit.label},
          {"replacement", edit.replacement ? Json(*edit.replacement) : Json()},
          {"count", edit.count},
          {"copies", edit.copies}};
}

Json describe(const NoiseTargets& edit) {
  return {{"edit", "noise_targets"}, {"deviation", edit.deviation}};
}

Json describe(const NoiseInputs& edit) {
  return {{"edit", "noise_inputs"},
          {"count", edit.count},
          {"share", edit.relative_deviation},
          {"column_deviations", edit.column_deviations}};
}

Json describe(const DataEdit& edit) {
  return std::visit([](const auto& kind) { return describe(kind); }, edit);
}

Json describe(const SetLayerField& edit) {
  return {{"edit", "set_layer_field"},
          {"layer", edit.layer},
          {"field", edit.field},
          {"value", edit.value}};
}

Json describe(const SetRecipeField& edit) {
  return {{"edit", "set_recipe_field"}, {"field", edit.field}, {"value", edit.value}};
}

Json describe(const FreezeLayers& edit) {
  return {{"edit", "freeze_layers"}, {"layers", edit.layers}};
}

Json describe(const ForgetPretraining& /*edit*/) { return {{"edit", "forget_pretraining"}}; }

Json describe(const RescaleInput& edit) {
  return {{"edit", "rescale_input"}, {"scale", edit.scale}, {"offset", edit.offset}};
}

Json describe(const CallExtension& edit) {
  return {{"edit", "call_extension"}, {"name", edit.name}, {"value", edit.value}};
}

void change(const DropRows& edit, DataView& data, Random& random) {
  const auto groups = edit.grouping.split(data);
  std::vector<std::size_t> kept;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const std::size_t left = groups[group].size() - edit.counts.at(group);
    for (const std::size_t position : random.sample(groups[group], left)) kept.push_back(position);
  }
  std::ranges::sort(kept);
  data = data.select(kept);
}

void change(const CopyRows& edit, DataView& data, Random& random) {
  const auto groups = edit.grouping.split(data);
  std::set<std::vector<float>> targets;
  for (const std::size_t position : groups.at(edit.to)) {
    targets.emplace(data.target(position).begin(), data.target(position).end());
  }
  auto target = targets.begin();
  for (const std::size_t position : random.sample(groups.at(edit.from), edit.count)) {
    data.rows.push_back(data.rows[position]);
    data.targets.insert(data.targets.end(), target->begin(), target->end());
    if (++target == targets.end()) target = targets.begin();
  }
}

void change(const Relabel& edit, DataView& data, Random& random) {
  const auto groups = Grouping{.classes = edit.classes, .levels = edit.levels}.split(data);
  for (const std::size_t position : random.sample(groups.at(edit.label), edit.count)) {
    const std::size_t other = (edit.label + 1 + random.below(edit.classes - 1)) % edit.classes;
    data.targets[position] = edit.levels.empty() ? static_cast<float>(other) : edit.levels[other];
  }
}

/// Returns nothing for a row that has every label already, and so only loses one.
std::optional<std::size_t> drawn_replacement(const ReplaceLabel& edit,
                                             std::span<const float> target, Random& random) {
  std::vector<std::size_t> others;
  for (std::size_t label = 0; label < edit.grouping.holders.size(); ++label) {
    if (edit.grouping.has_masks
            ? label != edit.label && static_cast<float>(label) != edit.grouping.ignored_label
            : target[label] == 0)
      others.push_back(label);
  }
  return others.empty() ? std::nullopt : std::optional(others[random.below(others.size())]);
}

void change(const ReplaceLabel& edit, DataView& data, Random& random) {
  std::vector<std::size_t> holding = index_range(0, data.size());
  std::erase_if(holding, [&](std::size_t position) {
    return !edit.grouping.labels_in(data.target(position))[edit.label];
  });
  for (const std::size_t position : random.sample(holding, std::min(edit.count, holding.size()))) {
    std::vector<float> target(data.target(position).begin(), data.target(position).end());
    const std::optional<std::size_t> other =
        edit.replacement ? edit.replacement : drawn_replacement(edit, target, random);
    if (!edit.grouping.has_masks) {
      target[edit.label] = 0;
      if (other) target[*other] = 1;
    } else if (other) {
      std::ranges::replace(target, static_cast<float>(edit.label), static_cast<float>(*other));
    }
    if (edit.copies) {
      data.rows.push_back(data.rows[position]);
      data.targets.insert(data.targets.end(), target.begin(), target.end());
    } else {
      std::ranges::copy(target, std::span(data.targets).subspan(position * target.size()).begin());
    }
  }
}

void change(const NoiseTargets& edit, DataView& data, Random& random) {
  for (float& target : data.targets) target += static_cast<float>(edit.deviation) * random.normal();
}

void change(const NoiseInputs& edit, DataView& data, Random& random) {
  InputNoise noise{Stream(random.bits()), std::vector<bool>(data.data->rows()),
                   static_cast<float>(edit.relative_deviation), edit.column_deviations};
  for (const std::size_t row : random.sample(data.rows, edit.count)) noise.rows[row] = true;
  data.noise.push_back(std::move(noise));
}

bool hits_nothing(const DropRows& edit) { return std::ranges::max(edit.counts) == 0; }
bool hits_nothing(const NoiseTargets& edit) { return edit.deviation == 0; }
bool hits_nothing(const auto& edit) { return edit.count == 0; }

}  // namespace

Json describe_edit(const Edit& edit) {
  return std::visit([](const auto& kind) { return describe(kind); }, edit);
}

bool changes_nothing(const DataEdit& edit) {
  return std::visit([](const auto& kind) { return hits_nothing(kind); }, edit);
}

DataView apply_edit(const DataEdit& edit, DataView data, Stream stream) {
  Random random(stream);
  std::visit([&](const auto& kind) { change(kind, data, random); }, edit);
  return data;
}

}  // namespace deepassay
