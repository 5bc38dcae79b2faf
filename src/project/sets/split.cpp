#include "project/sets/split.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "data/view.hpp"
#include "project/keys.hpp"

namespace deepassay {
namespace {

using Rows = std::vector<std::size_t>;

std::uint64_t seed_of(const Setting& setting) {
  const Setting* seed = setting.find("seed");
  return seed != nullptr ? static_cast<std::uint64_t>(seed->integer(0)) : 0;
}

Rows shuffled(Rows rows, std::uint64_t seed, std::string_view purpose) {
  Random(Stream(seed).child(purpose)).shuffle(rows);
  return rows;
}

/// Divides the rows into equal stretches, and takes `count` rows in all from their ends.
Rows ends_of_stretches(std::size_t rows, std::size_t count, std::size_t stretches) {
  Rows chosen;
  for (std::size_t i = 1; i <= stretches; ++i) {
    const std::size_t end = i * rows / stretches;
    const std::size_t length = (i * count / stretches) - ((i - 1) * count / stretches);
    for (std::size_t row = end - std::min(length, end - ((i - 1) * rows / stretches)); row < end;
         ++row)
      chosen.push_back(row);
  }
  return chosen;
}

}  // namespace

Rows stratified_rows(const RawSet& set, std::size_t count, std::uint64_t seed) {
  const std::vector<float> labels = set.labels.values.to_floats();
  const std::size_t width = labels.size() / set.rows();
  const auto label = [&](std::size_t row) { return std::span(labels).subspan(row * width, width); };
  // Equal steps through the rows, sorted by label, take each class in proportion to its size.
  Rows sorted = shuffled(index_range(0, set.rows()), seed, "strata");
  std::ranges::stable_sort(sorted, [&](std::size_t left, std::size_t right) {
    return std::ranges::lexicographical_compare(label(left), label(right));
  });
  Rows chosen(count);
  for (std::size_t i = 0; i < count; ++i)
    chosen[i] = sorted[((2 * i) + 1) * sorted.size() / (2 * count)];
  std::ranges::sort(chosen);
  return chosen;
}

bool is_split(const Setting& set) { return set.is_map() && set.find("split") != nullptr; }

bool may_be_seen(const Setting& set) {
  if (!is_split(set)) return false;
  const Setting* unseen = set.find("unseen");
  return unseen == nullptr || !unseen->flag();
}

RawSet split_off(const Setting& setting, std::size_t source_rows, RawSet& train) {
  check_keys(setting, keys_of("data.SET (as a split)"));
  const Setting& split = setting.at("split");
  const auto count =
      static_cast<std::size_t>(std::round(split.fraction() * static_cast<double>(source_rows)));
  if (count == 0 || count >= train.rows()) {
    split.fail("it takes {} of the {} rows that are left for training", count, train.rows());
  }
  const Setting* given = setting.find("method");
  const std::string method =
      given != nullptr ? given->word({"stratified", "random", "last", "stretches"}) : "stratified";
  const std::uint64_t seed = seed_of(setting);
  const Rows all = index_range(0, train.rows());
  Rows chosen = ends_of_stretches(all.size(), count, method == "last" ? 1 : 10);
  if (method == "stratified") chosen = stratified_rows(train, count, seed);
  if (method == "random") chosen = Random(Stream(seed).child("split")).sample(all, count);
  std::ranges::sort(chosen);
  Rows rest;
  std::ranges::set_difference(all, chosen, std::back_inserter(rest));
  RawSet set = train.select(chosen);
  set.name = setting.name;
  set.place = setting.place;
  // The rows are shuffled, since a validation split takes the last rows, and sources are often
  // sorted by class.
  const bool keeps_order = method == "last" || method == "stretches";
  train = train.select(keeps_order ? rest : shuffled(rest, seed, "rest"));
  return set;
}

Rows taken_rows(const RawSet& set, const Setting& setting) {
  const Setting* take = setting.is_map() ? setting.find("take") : nullptr;
  const std::size_t count =
      take != nullptr ? static_cast<std::size_t>(take->integer(1)) : set.rows();
  return count < set.rows() ? stratified_rows(set, count, seed_of(setting))
                            : index_range(0, set.rows());
}

RawSet thin_and_shuffle(const RawSet& set, const Setting& setting) {
  if (!setting.is_map()) return set;
  const Setting* shuffle = setting.find("shuffle");
  const bool shuffles = shuffle != nullptr && shuffle->flag();
  const Rows rows = taken_rows(set, setting);
  if (rows.size() == set.rows() && !shuffles) return set;
  return set.select(shuffles ? shuffled(rows, seed_of(setting), "shuffle") : rows);
}

}  // namespace deepassay
