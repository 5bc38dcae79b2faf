#include "methods/generation/slices/slice_features.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "formats/dates.hpp"
#include "methods/generation/sequences.hpp"
#include "stats/describe.hpp"

namespace deepassay::generation {
namespace {

using SliceKind = SliceFeature::Kind;

/// A longer vector is a signal or an embedding, whose single elements mean nothing to anybody.
constexpr std::size_t most_sliced_elements = 300;
/// Each further word makes the tests of all features stricter.
constexpr std::size_t most_sliced_words = 300;

/// Whether a column holds the labels, perhaps under other names or on another scale.
bool mirrors_label(const MeasuredSet& measured, const Feature& column, const Feature& label) {
  const std::vector<GenomePtr>& rows = measured.genomes;
  if (label.levels.empty()) {
    const auto differs = [&](const GenomePtr& one, const GenomePtr& next) {
      const double step = label.measure(*next) - label.measure(*one);
      return step != 0 && !(step * (column.measure(*next) - column.measure(*one)) > 0);
    };
    return rows.size() > 20 && std::ranges::adjacent_find(rows, differs) == rows.end();
  }
  std::map<double, double> to_class;
  std::map<double, double> to_value;
  return std::ranges::all_of(rows, [&](const GenomePtr& row) {
    const double value = column.measure(*row);
    const double own = label.measure(*row);
    return !std::isnan(value) && to_class.emplace(value, own).first->second == own &&
           to_value.emplace(own, value).first->second == value;
  });
}

void add_table_columns(const MeasuredSet& measured, bool keeps_all,
                       std::vector<SliceFeature>& all) {
  SliceFeature label{SliceKind::category, measured.columns.of_label()};
  label.is_label = true;
  label.is_on_maps = label.feature.levels.size() <= ColumnFeatures::most_levels;
  if (label.feature.levels.empty()) label.kind = SliceKind::number;
  bool is_in_table = false;
  for (const TableFeature& column : measured.columns.table()) {
    const Feature& feature = column.feature;
    if (!column.is_telling && !keeps_all) continue;
    if (!is_in_table && mirrors_label(measured, feature, label.feature)) {
      is_in_table = true;
      (label.is_class() ? label.column.emplace() : label.feature) = feature;
      continue;
    }
    const bool is_category = column.holds_ids || !feature.levels.empty();
    all.push_back({is_category ? SliceKind::category : SliceKind::number, feature,
                   feature.levels.size() <= ColumnFeatures::most_levels});
    const auto is_blank = [&](const GenomePtr& row) { return std::isnan(feature.measure(*row)); };
    if (keeps_all || (!feature.blanks.empty() && std::ranges::any_of(measured.genomes, is_blank))) {
      all.emplace_back(SliceKind::missing, feature, false).feature.measure =
          [measure = feature.measure](const Genome& genome) {
            return std::isnan(measure(genome)) ? 0 : std::nan("");
          };
    }
  }
  // Of two features that explain the same failures, the earlier one is named.
  all.insert(all.begin(), std::move(label));
}

/// Arrays have no names, so their columns go by number, and a signal by its loudness.
void add_array_features(const MeasuredSet& measured, std::vector<SliceFeature>& all) {
  const Subject& subject = measured.context.project.subject;
  const std::vector<Input>& inputs = subject.sets[measured.context.settings.set].data->inputs();
  const bool is_described = measured.domain != nullptr || measured.spaces[0].picture ||
                            !measured.columns.of_sequences().empty();
  for (std::size_t index = is_described ? 1 : 0; index < inputs.size(); ++index) {
    const Input& input = inputs[index];
    const SampleSpace& space = measured.spaces[index];
    // A text's further inputs are its masks.
    if (is_described && texts_of(measured.context.project, measured.context.settings.set)) return;
    if (space.shape.size() <= 1 && space.low.size() <= most_sliced_elements) {
      for (std::size_t element = 0; element < space.low.size(); ++element)
        all.push_back({space.fixed[element] ? SliceKind::category : SliceKind::number,
                       measured.columns.of_element(element, index), index == 0});
    } else if (index == 0) {
      std::vector<double> spreads(input.rows());
      for (const std::size_t row : measured.rows) {
        const std::vector<float> sample = stored_samples(input, {&row, 1});
        spreads[row] =
            stats::population_deviation(std::vector<double>(sample.begin(), sample.end()));
      }
      all.push_back({SliceKind::number,
                     feature_of_rows("deviation", "", std::move(spreads))
                         .called("the input's standard deviation"),
                     false});
    }
  }
}

std::set<std::string> lower_words(std::string_view text) {
  const auto is_letter = [](unsigned char byte) {
    return std::isalpha(byte) != 0 || byte == '\'' || byte >= 0x80;
  };
  std::set<std::string> words;
  for (const auto* start = text.begin(); start != text.end();) {
    const auto* const end = std::find_if_not(start, text.end(), is_letter);
    if (end - start > 1) words.insert(to_lower({start, end}));
    start = std::find_if(end, text.end(), is_letter);
  }
  return words;
}

/// Returns the commonest words that at least 20 and at most half of the texts have.
Names common_words(const Names& texts, std::span<const std::size_t> rows) {
  std::unordered_map<std::string, std::size_t> counts;
  for (const std::size_t row : rows) {
    for (const std::string& word : lower_words(texts[row])) ++counts[word];
  }
  std::vector<std::pair<std::size_t, std::string>> common;
  for (const auto& [word, count] : counts) {
    if (count >= 20 && 2 * count <= rows.size()) common.emplace_back(count, word);
  }
  std::ranges::sort(common, std::greater<>());
  Names words;
  for (std::size_t i = 0; i < std::min(common.size(), most_sliced_words); ++i)
    words.push_back(common[i].second);
  return words;
}

void add_word_features(const MeasuredSet& measured, const std::optional<Names>& given,
                       std::vector<SliceFeature>& all) {
  const std::optional<Names> texts =
      texts_of(measured.context.project, measured.context.settings.set);
  if (!texts) return;
  std::unordered_map<std::string, std::shared_ptr<std::vector<bool>>> rows_with;
  for (const std::string& word : given ? *given : common_words(*texts, measured.rows)) {
    const auto rows = rows_with[word] = std::make_shared<std::vector<bool>>(texts->size());
    Feature feature{.name = word, .source = Feature::Source::row};
    feature.measure = [word, domain = measured.domain.get(), rows](const Genome& genome) {
      // An edit may have replaced the word.
      const std::optional<std::string> text =
          domain != nullptr ? domain->text(genome) : std::nullopt;
      return (*rows)[genome.seed] && (!text || lower_words(*text).contains(word)) ? 0
                                                                                  : std::nan("");
    };
    all.push_back({SliceKind::word, std::move(feature), false});
  }
  for (const std::size_t row : measured.rows) {
    for (const std::string& word : lower_words((*texts)[row])) {
      if (const auto found = rows_with.find(word); found != rows_with.end())
        (*found->second)[row] = true;
    }
  }
}

}  // namespace

double SliceFeature::value_of(const Genome& genome) const {
  const double value = feature.measure(genome);
  return feature.whole ? std::trunc(value) + 0.0 : value;
}

std::vector<double> SliceFeature::values_of(const MeasuredSet& measured) const {
  std::vector<double> values;
  values.reserve(measured.genomes.size());
  if (!feature.measure_all) {
    for (const GenomePtr& genome : measured.genomes) values.push_back(value_of(*genome));
    return values;
  }
  std::vector<const Genome*> batch;
  for (const GenomePtr& genome : measured.genomes) {
    batch.push_back(genome.get());
    if (batch.size() < MeasuredSet::batch_size && genome != measured.genomes.back()) continue;
    for (const double value : feature.measure_all(std::exchange(batch, {})))
      values.push_back(feature.whole ? std::trunc(value) + 0.0 : value);
  }
  return values;
}

std::string SliceFeature::value_words(double value) const {
  if (std::isnan(value)) return "missing";
  if (!feature.levels.empty()) return feature.levels.at(static_cast<std::size_t>(value));
  if (feature.is_date) return date_words(value);
  // A number that was stored in single precision would otherwise get a tail of digits.
  const auto single = static_cast<float>(value);
  if (single == value && value != std::trunc(value)) return fmt::format("{}", single);
  return format_number(value);
}

std::vector<SliceFeature> slice_features(const MeasuredSet& measured,
                                         const std::optional<Names>& words) {
  std::vector<SliceFeature> all;
  add_table_columns(measured, words.has_value(), all);
  if (measured.columns.table().empty()) add_array_features(measured, all);
  for (const Feature& feature : measured.of_input) all.push_back({SliceKind::number, feature});
  for (const Feature& feature : measured.columns.of_sequences())
    all.push_back({SliceKind::number, feature});
  add_word_features(measured, words, all);
  return all;
}

}  // namespace deepassay::generation
