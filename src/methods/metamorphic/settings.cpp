#include "methods/metamorphic/settings.hpp"

#include <algorithm>

#include "core/folder.hpp"
#include "methods/metamorphic/check.hpp"

namespace deepassay::metamorphic {
namespace {

std::size_t count_in(const Setting& setting, std::int64_t least, std::int64_t most) {
  return static_cast<std::size_t>(setting.integer(least, most));
}

RateIntent read_rate(const Setting& setting) {
  if (!setting.is_map()) {
    if (!setting.is("constant") && !setting.is("decaying"))
      setting.fail(
          "write constant, decaying, or the rate from each epoch on: {{0: 0.1, 30: 0.01}}");
    return {setting.is("constant") ? RateIntent::Kind::constant : RateIntent::Kind::decaying};
  }
  RateIntent rate{RateIntent::Kind::steps};
  for (const Setting& entry : setting.entries()) {
    const Setting epoch{Setting::Kind::scalar, entry.name, entry.name, {}, entry.place};
    rate.steps[epoch.non_negative()] = entry.non_negative();
  }
  if (!rate.steps.contains(0)) setting.fail("the rate from epoch 0 on is missing");
  return rate;
}

Architecture read_architecture(const Setting& section) {
  section.allow_only({"parameters", "shortcuts", "layers"});
  Architecture architecture;
  if (const Setting* count = section.find("parameters"))
    architecture.parameters = count_in(*count, 1, std::int64_t{1} << 50U);
  if (const Setting* count = section.find("shortcuts"))
    architecture.shortcuts = count_in(*count, 0, 100'000);
  if (const Setting* layers = section.find("layers")) {
    for (const Setting& entry : layers->entries())
      architecture.layers[to_lower(entry.name)] = count_in(entry, 0, 100'000);
  }
  if (!architecture.parameters && !architecture.shortcuts && architecture.layers.empty())
    section.fail("give parameters, shortcuts or layers");
  return architecture;
}

Intent read_intent(const Setting& section) {
  section.allow_only({"standardizes_each_input", "l2_penalty", "learning_rate", "warm_up",
                      "architecture", "unused", "symmetric", "mirrors", "kernel"});
  Intent intent;
  if (const Setting* flag = section.find("standardizes_each_input"))
    intent.standardizes_each_input = flag->flag();
  if (const Setting* penalty = section.find("l2_penalty")) {
    const bool is_flag = std::ranges::any_of(Names{"true", "false", "yes", "no"},
                                             [&](const auto& word) { return penalty->is(word); });
    if (!is_flag) intent.l2_factor = penalty->positive();
    intent.has_l2_penalty = !is_flag || penalty->flag();
  }
  if (const Setting* rate = section.find("learning_rate")) intent.rate = read_rate(*rate);
  if (const Setting* epochs = section.find("warm_up")) {
    if (!intent.rate) epochs->fail("it needs 'learning_rate'");
    intent.rate->warm_up = epochs->non_negative();
  }
  if (const Setting* given = section.find("architecture"))
    intent.architecture = read_architecture(*given);
  if (const Setting* names = section.find("unused")) intent.unused = names->texts();
  if (const Setting* flag = section.find("symmetric")) intent.is_symmetric = flag->flag();
  if (const Setting* flag = section.find("mirrors")) intent.mirrors = flag->flag();
  if (const Setting* kernel = section.find("kernel"))
    intent.kernel = kernel->word({"linear", "rbf", "poly"});
  return intent;
}

Criteria read_criteria(const Setting& section, const Path& folder) {
  Criteria criteria;
  if (const Setting* rule = section.find("criterion")) {
    criteria.rule = rule->word({"seeds", "sigma_max"}) == "seeds" ? Criteria::Rule::seeds
                                                                  : Criteria::Rule::sigma_max;
  }
  if (const Setting* threshold = section.find("threshold"))
    criteria.sigma_threshold = threshold->positive();
  if (const Setting* alpha = section.find("alpha")) {
    criteria.alpha = alpha->fraction();
    if (criteria.alpha < 0.001) alpha->fail("it must be at least 0.001");
  }
  const bool needs_one_seed = criteria.rule == Criteria::Rule::sigma_max;
  if (const Setting* seeds = section.find("seeds"))
    criteria.seeds = count_in(*seeds, needs_one_seed ? 1 : Criteria::least_seeds, 1000);
  if (needs_one_seed) criteria.seeds = 1;
  if (const Setting* trusted = section.find("trusted"))
    criteria.trusted =
        trusted->place == "--trusted" ? Path(trusted->text()) : folder / trusted->text();
  return criteria;
}

/// Each names a folder too.
void check_relation_names(const Setting& relations) {
  for (const Setting& relation : relations.entries()) {
    if (std::ranges::count(check_names(), relation.name) > 0)
      relation.fail("a built-in check has this name; choose another");
    if (relation.name.empty() || as_file_name(relation.name) != relation.name)
      relation.fail("name it as you would a file, such as shifted_left");
  }
}

Names read_check_names(const Setting* setting, const Setting& relations) {
  if (setting == nullptr) return {};
  Names known = check_names();
  for (const Setting& relation : relations.entries()) known.push_back(relation.name);
  Names names;
  for (const Setting& item : setting->items()) {
    if (std::ranges::count(known, item.text()) == 0)
      item.fail("{}", unknown_name("check", item.text(), known));
    names.push_back(item.text());
  }
  return names;
}

}  // namespace

double Criteria::level(std::size_t tests) const {
  constexpr double published_level = 0.01;
  return std::min(published_level, alpha / static_cast<double>(tests));
}

Settings read_settings(const Setting& section, const Path& folder) {
  section.allow_only({"files", "intent", "relations", "check", "skip", "parts", "sample",
                      "criterion", "threshold", "alpha", "seeds", "trusted"});
  Settings settings{.criteria = read_criteria(section, folder)};
  if (const Setting* intent = section.find("intent")) settings.intent = read_intent(*intent);
  if (const Setting* files = section.find("files")) settings.files = *files;
  if (const Setting* relations = section.find("relations")) settings.relations = *relations;
  check_relation_names(settings.relations);
  settings.only = read_check_names(section.find("check"), settings.relations);
  const Setting* skip = section.find("skip");
  settings.skipped = read_check_names(skip, settings.relations);
  // The flag overrides the file.
  if (skip != nullptr && skip->place != "--skip" && !settings.only.empty() &&
      section.at("check").place == "--check")
    settings.skipped.clear();
  if (const Setting* parts = section.find("parts")) settings.parts = count_in(*parts, 1, 100);
  if (const Setting* sample = section.find("sample"))
    settings.sample = count_in(*sample, 1, 1'000'000);
  return settings;
}

}  // namespace deepassay::metamorphic
