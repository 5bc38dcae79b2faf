#include "report/criteria_charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "report/criteria.hpp"
#include "report/findings.hpp"
#include "stats/beta.hpp"
#include "stats/diversity.hpp"

namespace deepassay::report {
namespace {

constexpr std::size_t most_columns = 200;
constexpr std::size_t most_label_letters = 52;

/// The ends of an id, which hold its operator and its layer.
std::string short_id(const Json& mutant) {
  std::string id = text_of(mutant.at("id"));
  if (id.size() <= most_label_letters) return id;
  std::size_t end = id.size() - 20;
  while (end < id.size() && (static_cast<unsigned char>(id[end]) & 0xC0U) == 0x80) ++end;
  return id.substr(0, std::min<std::size_t>(id.find('@'), 30)) + "…" + id.substr(end);
}

struct MapRow {
  const Json* mutant;
  stats::DVectors vectors;
};

/// Positions in `order`: a sample, and whatever more keeps each vector with a bit from
/// looking empty.
std::set<std::size_t> sample_positions(const std::vector<MapRow>& rows,
                                       const std::vector<std::size_t>& order) {
  std::set<std::size_t> positions;
  const std::size_t count = std::min(order.size(), most_columns);
  for (std::size_t i = 0; i < count; ++i) positions.insert(i * order.size() / count);
  for (const MapRow& row : rows) {
    for (const stats::DVector* vector : {&row.vectors.corrected, &row.vectors.published}) {
      const auto shows = [&](std::size_t position) { return (*vector)[order[position]]; };
      if (std::ranges::any_of(positions, shows)) continue;
      const auto first =
          std::ranges::find_if(order, [&](std::size_t input) { return (*vector)[input]; });
      if (first != order.end()) positions.insert(first - order.begin());
    }
  }
  return positions;
}

/// Of the inputs with a bit, by how many; and how many there are of those.
std::pair<std::vector<std::size_t>, std::size_t> choose_columns(const std::vector<MapRow>& rows) {
  std::vector<std::pair<std::size_t, std::size_t>> bits(rows[0].vectors.published.size());
  for (const MapRow& row : rows) {
    for (std::size_t i = 0; i < bits.size(); ++i) {
      bits[i].first += row.vectors.corrected[i] ? 1 : 0;
      bits[i].second += row.vectors.published[i] || row.vectors.corrected[i] ? 1 : 0;
    }
  }
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < bits.size(); ++i) {
    if (bits[i].second > 0) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater<>(), [&](std::size_t input) { return bits[input]; });
  std::vector<std::size_t> columns;
  for (const std::size_t position : sample_positions(rows, order))
    columns.push_back(order[position]);
  return {columns, order.size()};
}

/// A stroke over each run of set bits, one unit a column.
std::string runs_path(const stats::DVector& vector, const std::vector<std::size_t>& columns) {
  std::string path;
  for (std::size_t first = 0; first < columns.size(); ++first) {
    std::size_t end = first;
    while (end < columns.size() && vector[columns[end]]) ++end;
    if (end > first) path += fmt::format("M{} 0H{}", first, end);
    first = end;
  }
  return path;
}

/// On 100 units by 1, scaled to its own peak.
std::string density_path(const stats::Beta& fit) {
  std::vector<double> points(50);
  for (std::size_t i = 0; i < points.size(); ++i) points[i] = (static_cast<double>(i) + 0.5) / 50;
  const std::vector<double> densities = fit.densities(points);
  const double peak = std::max(1e-300, std::ranges::max(densities));
  std::string path = fmt::format("M0 0V{:.2f}", -densities.front() / peak);
  for (std::size_t i = 0; i < points.size(); ++i)
    path += fmt::format("L{:.0f} {:.2f}", 100 * points[i], -densities[i] / peak);
  return path + "H100V0Z";
}

}  // namespace

Json vector_map(const Json& result, const std::string& set) {
  const auto inputs = result.at("sets").at(set).at("inputs").get<std::size_t>();
  std::vector<MapRow> rows;
  for (const Json* mutant : control_and_mutants(result)) {
    const Json& verdict = mutant->at("sets").at(set);
    if (verdict.at("d_vector").is_null()) continue;
    stats::DVector published = stats::from_hex(text_of(verdict.at("d_vector")), inputs);
    stats::DVector corrected = stats::from_hex(text_of(verdict.at("d_vector_corrected")), inputs);
    rows.push_back({mutant, {std::move(published), std::move(corrected)}});
  }
  Json map{{"rows", Json::array()}};
  if (rows.empty()) return map;
  const auto [columns, telling] = choose_columns(rows);
  for (const auto& [mutant, vectors] : rows) {
    const Json& verdict = mutant->at("sets").at(set);
    map["rows"].push_back({{"label", short_id(*mutant)},
                           {"tooltip", mutant->at("description")},
                           {"word", verdict_word(*mutant, set)},
                           {"published", runs_path(vectors.published, columns)},
                           {"corrected", runs_path(vectors.corrected, columns)},
                           {"bits", verdict.at("d_bits")},
                           {"corrected_bits", verdict.at("d_bits_corrected")}});
  }
  map["columns"] = std::max<std::size_t>(1, columns.size());
  map["caption"] = fmt::format(
      "{} of {} tell some model from the original{}", telling, count_of(inputs, "input"),
      telling > columns.size() ? fmt::format("; an even sample of {} is drawn", columns.size())
                               : "");
  return map;
}

Json posterior_chart(const Json& result) {
  Json rows = Json::array();
  for (const Json* mutant : control_and_mutants(result)) {
    const Json& posterior = mutant->at("sets").at("test").at("posterior");
    if (posterior.is_null()) continue;
    const auto percent = [](const Json& share) {
      return std::round(1000 * number_from(share)) / 10;
    };
    rows.push_back({{"label", short_id(*mutant)},
                    {"tooltip", fmt::format("{}: ratio {}", text_of(mutant->at("description")),
                                            format_ratio(posterior.at("ratio")))},
                    {"verdict", posterior.at("verdict")},
                    {"words", as_words(posterior.at("verdict"))},
                    {"numbers", fmt::format("{} ({})", format_score(posterior.at("mean")),
                                            format_interval(posterior.at("interval")))},
                    {"density", density_path({posterior.at("alpha"), posterior.at("beta")})},
                    {"mean", percent(posterior.at("mean"))},
                    {"low", percent(posterior.at("interval").at(0))},
                    {"high", percent(posterior.at("interval").at(1))}});
  }
  return rows;
}

}  // namespace deepassay::report
