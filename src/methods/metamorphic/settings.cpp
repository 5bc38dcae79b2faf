#include "methods/metamorphic/settings.hpp"

#include <algorithm>

#include "core/folder.hpp"
#include "training/trials/data_files.hpp"

namespace deepassay::metamorphic {
namespace {

Options intent_keys() {
  return {key_option(
              "standardizes_each_input",
              "true if each input has its own mean subtracted and is divided by its own deviation"),
          key_option("l2_penalty", "true, or its factor, in the loss or as weight decay"),
          key_option("learning_rate",
                     "constant, decaying, or the value from each epoch on, as {0: 0.1, 100: 0.01}"),
          key_option("warm_up", "The learning rate of this many first epochs is not judged [0]"),
          key_option("architecture", "What the model consists of"),
          key_option("unused", "Starts of the names of parameters that need no gradient"),
          key_option(
              "symmetric",
              "true if the preparation treats all channels, directions, rows and features alike"),
          key_option("mirrors", "Whether training mirrors images [true with any augmentation]"),
          key_option("kernel", "linear, rbf or poly, for an SVM that is not scikit-learn's")};
}

Options architecture_keys() {
  return {
      key_option("parameters", "How many the model has"),
      key_option("shortcuts", "For PyTorch, how many blocks add their input, without projections"),
      key_option("layers", "How many there are of each type, as {conv2d: 15}")};
}

std::size_t count_in(const Setting& setting, std::int64_t least, std::int64_t most) {
  return static_cast<std::size_t>(setting.integer(least, most));
}

LearningRateIntent read_rate(const Setting& setting) {
  if (!setting.is_map()) {
    if (!setting.is("constant") && !setting.is("decaying"))
      setting.fail(
          "write constant, decaying, or the rate from each epoch on: {{0: 0.1, 30: 0.01}}");
    return {setting.is("constant") ? LearningRateIntent::Kind::constant
                                   : LearningRateIntent::Kind::decaying};
  }
  LearningRateIntent rate{LearningRateIntent::Kind::steps};
  for (const Setting& entry : setting.entries()) {
    const Setting epoch{Setting::Kind::scalar, entry.name, entry.name, {}, entry.place};
    rate.steps[epoch.non_negative()] = entry.non_negative();
  }
  if (!rate.steps.contains(0)) setting.fail("the rate from epoch 0 on is missing");
  return rate;
}

ArchitectureIntent read_architecture(const Setting& section) {
  check_keys(section, architecture_keys());
  ArchitectureIntent architecture;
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
  check_keys(section, intent_keys());
  Intent intent;
  if (const Setting* flag = section.find("standardizes_each_input"))
    intent.standardizes_each_input = flag->flag();
  if (const Setting* penalty = section.find("l2_penalty")) {
    const bool is_flag = std::ranges::any_of(Names{"true", "false", "yes", "no"},
                                             [&](const auto& word) { return penalty->is(word); });
    if (!is_flag) intent.l2_factor = penalty->positive();
    intent.has_l2_penalty = !is_flag || penalty->flag();
  }
  if (const Setting* rate = section.find("learning_rate")) intent.learning_rate = read_rate(*rate);
  if (const Setting* epochs = section.find("warm_up")) {
    if (!intent.learning_rate) epochs->fail("it needs 'learning_rate'");
    intent.learning_rate->warm_up = epochs->non_negative();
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

CurveCriteria read_criteria(const Setting& section, const Path& folder) {
  CurveCriteria criteria;
  if (const Setting* rule = section.find("criterion")) {
    criteria.rule = rule->word({"seeds", "sigma_max"}) == "seeds" ? CurveCriteria::Rule::seeds
                                                                  : CurveCriteria::Rule::sigma_max;
  }
  if (const Setting* threshold = section.find("threshold"))
    criteria.sigma_threshold = threshold->positive();
  if (const Setting* alpha = section.find("alpha")) {
    criteria.alpha = alpha->fraction();
    if (criteria.alpha < 0.001) alpha->fail("it must be at least 0.001");
  }
  const bool needs_one_seed = criteria.rule == CurveCriteria::Rule::sigma_max;
  if (const Setting* seeds = section.find("seeds"))
    criteria.seeds = count_in(*seeds, needs_one_seed ? 1 : CurveCriteria::least_seeds, 1000);
  if (needs_one_seed) criteria.seeds = 1;
  if (const Setting* trusted = section.find("trusted"))
    criteria.trusted =
        trusted->place == "--trusted" ? Path(trusted->text()) : folder / trusted->text();
  return criteria;
}

/// A relation's name is also that of the folder for its violations.
void check_relation_names(const Setting& relations, const Names& checks) {
  for (const Setting& relation : relations.entries()) {
    if (std::ranges::count(checks, relation.name) > 0)
      relation.fail("a built-in check has this name; choose another");
    if (relation.name.empty() || as_file_name(relation.name) != relation.name)
      relation.fail("name it as you would a file, such as shifted_left");
  }
}

Names read_check_names(const Setting* setting, const Setting& relations, Names known) {
  if (setting == nullptr) return {};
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

double CurveCriteria::level(std::size_t tests) const {
  constexpr double published_level = 0.01;
  return std::min(published_level, alpha / static_cast<double>(tests));
}

bool MetamorphicSettings::is_chosen(const std::string& check) const {
  return std::ranges::count(skipped, check) == 0 &&
         (only.empty() || std::ranges::count(only, check) > 0);
}

Options metamorphic_options() {
  return {flag_option("--full", "", "Also the relations that retrain the model"),
          flag_option("--dry-run", "", "List the checks that apply, and what they cost"),
          key_option("files", "The files that a script trains and tests on"),
          key_option("intent", "What the program is meant to do; each key adds checks"),
          key_option("relations", "Your own relations, by name"),
          shared_option("check", "NAME,...", "Only these checks or relations [all]")
              .takes(Option::Count::commas),
          shared_option("skip", "NAME,...", "Not these").takes(Option::Count::commas),
          key_option("parts", "At least this many parts of the training data are altered [4]"),
          key_option("sample", "How many test inputs your own relations change [1000]"),
          flag_option("--curves", "FILE.csv", "Only judge these loss curves, from any framework")
              .excludes({"--full", "--dry-run", "--check", "--skip"}),
          shared_option("trusted", "FILE.csv", "The curves of a version that is known to be right"),
          shared_option("criterion", "seeds|sigma_max",
                        "How curves are judged [seeds, if each variant has 3]"),
          shared_option("threshold", "X", "Of sigma_max [9]"),
          shared_option("seeds", "N", "Trainings of each variant [3]"),
          shared_option("alpha", "X",
                        "The most that the probability of any false alarm may be [0.05]")};
}

Options relation_keys() {
  return {key_option("change", "A change of the first input, or a list of changes"),
          key_option("tolerate", "The fraction of predictions that may change [0]"),
          key_option("within", "How far a regression's output, or a mask's mean IoU, may move")};
}

std::vector<SectionKeys> nested_keys() {
  return {{"metamorphic.files", data_files_keys()},
          {"metamorphic.files.train[]", data_file_keys()},
          {"metamorphic.intent", intent_keys()},
          {"metamorphic.intent.architecture", architecture_keys()},
          {"metamorphic.relations.*", relation_keys()}};
}

MetamorphicSettings read_settings(const Setting& section, const Path& folder, const Names& checks) {
  check_keys(section, metamorphic_options());
  MetamorphicSettings settings{.criteria = read_criteria(section, folder)};
  if (const Setting* intent = section.find("intent")) settings.intent = read_intent(*intent);
  if (const Setting* files = section.find("files")) settings.files = *files;
  if (const Setting* relations = section.find("relations")) settings.relations = *relations;
  check_relation_names(settings.relations, checks);
  settings.only = read_check_names(section.find("check"), settings.relations, checks);
  const Setting* skip = section.find("skip");
  settings.skipped = read_check_names(skip, settings.relations, checks);
  // --check overrides the file's `skip` too.
  if (skip != nullptr && skip->place != "--skip" && !settings.only.empty() &&
      section.at("check").place == "--check")
    settings.skipped.clear();
  if (const Setting* parts = section.find("parts")) settings.parts = count_in(*parts, 1, 100);
  if (const Setting* sample = section.find("sample"))
    settings.sample = count_in(*sample, 1, 1'000'000);
  return settings;
}

}  // namespace deepassay::metamorphic
