#include "app/study/measures.hpp"

#include <sstream>

#include "app/study/variables.hpp"

namespace deepassay::study {
namespace {

Names split_at(const std::string& text, char separator) {
  Names parts;
  std::istringstream all(text);
  for (std::string part; std::getline(all, part, separator);) parts.emplace_back(trim(part));
  return parts;
}

StudyMeasure::PathStep read_step(const std::string& text, const Setting& place) {
  const std::size_t open = text.find('[');
  StudyMeasure::PathStep step{text.substr(0, open)};
  if (step.key.empty() ||
      (open != std::string::npos && (!text.ends_with(']') || text.ends_with("[]"))))
    place.fail("{} is not FIELD, FIELD[FACTOR] or FIELD[FACTOR=FIELD]", quote(text));
  if (open == std::string::npos) return step;
  for (const std::string& label : split_at(text.substr(open + 1, text.size() - open - 2), ',')) {
    const Names sides = split_at(label, '=');
    require_free_name(sides.empty() ? "" : sides.front(), place);
    step.factors.emplace_back(sides.front(), sides.back());
  }
  return step;
}

StudyMeasure read_measure(const std::string& name, const Setting& given) {
  const Setting& path = given.is_map() ? given.at("path") : given;
  // No result is nested this deeply, so a longer path is a mistake.
  constexpr std::size_t max_steps = 32;
  StudyMeasure measure{.name = name, .place = path.place};
  for (const std::string& step : split_at(path.text(), '.'))
    measure.steps.push_back(read_step(step, path));
  if (measure.steps.empty() || measure.steps.size() > max_steps)
    path.fail("give a path of 1 to {} fields, such as sets.test.k_score", max_steps);
  for (const Setting& label : given.children) {
    if (&label == &path) continue;
    require_free_name(label.name, label);
    set_level(measure.labels, label.name, label.text());
  }
  return measure;
}

std::string label_of(const Json& value) {
  if (value.is_number()) return format_number(value.get<double>());
  if (value.is_string()) return value;
  return value.is_null() ? "" : to_text(value);
}

/// Returns an object's field or a list's item, or null if there is none.
const Json* field_of(const Json& holder, const std::string& key) {
  if (holder.is_object()) return holder.contains(key) ? &holder.at(key) : nullptr;
  for (std::size_t index = 0; holder.is_array() && index < holder.size(); ++index) {
    if (key == std::to_string(index)) return &holder[index];
  }
  return nullptr;
}

void follow(std::span<const StudyMeasure::PathStep> steps, const Json& holder, Levels labels,
            std::vector<StudyObservation>& found) {
  if (steps.empty()) {
    if (holder.is_null() || holder.is_structured()) return;
    found.push_back(
        {std::move(labels), holder.is_boolean() ? Json(static_cast<int>(holder == true)) : holder});
    return;
  }
  const Json* next = field_of(holder, steps[0].key);
  if (next == nullptr) return;
  if (steps[0].factors.empty()) {
    follow(steps.subspan(1), *next, std::move(labels), found);
    return;
  }
  if (!next->is_structured()) return;
  for (const auto& [key, item] : next->items()) {
    for (const auto& [factor, field] : steps[0].factors) {
      const Json* named = next->is_array() ? field_of(item, field) : nullptr;
      set_level(labels, factor, named != nullptr ? label_of(*named) : key);
    }
    follow(steps.subspan(1), item, labels, found);
  }
}

}  // namespace

Names StudyMeasure::factors() const {
  Names names;
  for (const auto& [factor, label] : labels) names.push_back(factor);
  for (const PathStep& step : steps) {
    for (const auto& [factor, field] : step.factors) names.push_back(factor);
  }
  return names;
}

std::vector<StudyObservation> StudyMeasure::observe(const Json& result, Levels run_labels) const {
  for (const auto& [factor, level] : labels) set_level(run_labels, factor, level);
  set_level(run_labels, "measure", name);
  std::vector<StudyObservation> found;
  follow(steps, result, std::move(run_labels), found);
  return found;
}

std::vector<StudyMeasure> read_measures(const Setting& section) {
  std::vector<StudyMeasure> measures;
  for (const Setting& entry : section.entries()) {
    for (const Setting& item : entry.items()) measures.push_back(read_measure(entry.name, item));
  }
  return measures;
}

}  // namespace deepassay::study
