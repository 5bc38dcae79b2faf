#include "methods/mutation/settings.hpp"

#include <algorithm>

#include "core/registry.hpp"
#include "project/choices.hpp"

namespace deepassay::mutation {
namespace {

Names read_layers(const Setting& setting, const Operator& kind, const Graph& graph) {
  Names known;
  Names eligible;
  for (const Layer& layer : graph.layers) {
    if (layer.name == layer.owner) known.push_back(layer.owner);
    if (layer.shares.empty() && kind.hits(layer)) eligible.push_back(layer.owner);
  }
  if (setting.is("all")) return eligible;
  for (const Setting& item : setting.items()) {
    if (std::ranges::find(known, item.text()) == known.end()) {
      item.fail("{}", unknown_name("layer", item.text(), known));
    }
    if (std::ranges::find(eligible, item.text()) == eligible.end()) {
      item.fail("{} needs {}, which {} is not", kind.name, kind.layer_kind, quote(item.text()));
    }
  }
  return setting.texts();
}

void read_values(const Setting& setting, const Graph& graph, OperatorRequest& request) {
  const Operator& kind = *request.kind;
  if (setting.is_null() || setting.is("default") || setting.is("true")) return;
  if (setting.is("all")) {
    request.full_grid = true;
  } else if (setting.items().empty()) {
    setting.fail("the list is empty; give values, or 'all', or remove the operator");
  } else if (kind.read_value != nullptr) {
    for (const Setting& item : setting.items()) request.values.push_back(kind.read_value(item));
  } else if (kind.hits != nullptr) {
    request.layers = read_layers(setting, kind, graph);
  } else {
    setting.fail("{0} takes no values; write '{0}: all'", kind.name);
  }
}

void read_search(const Setting& setting, OperatorRequest& request) {
  const auto read_end = [&](const char* key) -> std::optional<double> {
    const Setting* end = setting.find(key);
    if (end == nullptr) return std::nullopt;
    return request.kind->read_value(*end).get<double>();
  };
  request.mild = read_end("mild");
  request.extreme = read_end("extreme");
  if (const Setting* precision = setting.find("precision"))
    request.precision = precision->positive();
  if (const Setting* decimals = setting.find("decimals")) {
    request.decimals = static_cast<int>(decimals->integer(0, 15));
  }
  const bool has_range = request.mild || request.extreme || request.precision || request.decimals;
  if (has_range) request.binary_search = true;
  if (const Setting* search = setting.find("search")) {
    request.binary_search = search->word({"grid", "binary"}) == "binary";
    if (has_range && request.binary_search == false)
      search->fail("a grid takes 'values', not a range");
  }
  if (request.binary_search == true && setting.find("values") != nullptr) {
    setting.fail("binary search chooses its own values; remove 'values' or the search");
  }
}

OperatorRequest read_operator(const Setting& setting, const Operator& kind, const Graph& graph) {
  OperatorRequest request{&kind};
  if (!setting.is_map()) {
    if (!setting.name.empty()) read_values(setting, graph, request);
    return request;
  }
  Names keys;
  if (kind.read_value != nullptr) keys.emplace_back("values");
  if (kind.hits != nullptr) keys.emplace_back("layers");
  if (kind.range != nullptr)
    keys.insert(keys.end(), {"search", "mild", "extreme", "precision", "decimals"});
  setting.allow_only(keys);
  if (const Setting* values = setting.find("values")) read_values(*values, graph, request);
  if (const Setting* layers = setting.find("layers"))
    request.layers = read_layers(*layers, kind, graph);
  read_search(setting, request);
  return request;
}

void put_in_registry_order(std::vector<OperatorRequest>& requests) {
  std::ranges::sort(requests, {}, &OperatorRequest::kind);
}

std::vector<OperatorRequest> all_operators(const std::vector<Operator>& registry,
                                           bool post_training) {
  std::vector<OperatorRequest> requests;
  for (const Operator& kind : registry) {
    if (kind.post_training == post_training) requests.push_back({&kind});
  }
  return requests;
}

std::vector<OperatorRequest> read_operators(const Setting* setting,
                                            const std::vector<Operator>& registry,
                                            const Graph& graph) {
  if (setting == nullptr || setting->is("all")) return all_operators(registry, false);
  std::vector<OperatorRequest> requests;
  const auto add = [&](const Setting& entry, const std::string& name) {
    const Operator* kind = entry.placing_errors([&] { return &find_operator(name, registry); });
    const OperatorRequest request = read_operator(entry, *kind, graph);
    if (std::ranges::count(requests, request.kind, &OperatorRequest::kind) > 0) {
      entry.fail("{} is listed twice; keep one", request.kind->name);
    }
    requests.push_back(request);
  };
  for (const Setting& item : setting->items()) {
    if (!item.is_map()) {
      add({.place = item.place}, item.text());
      continue;
    }
    for (const Setting& entry : item.entries()) add(entry, entry.name);
  }
  if (requests.empty()) setting->fail("names no operator; remove the key to use all that apply");
  put_in_registry_order(requests);
  return requests;
}

WeakSetRequest read_weak_set(const Setting* setting, const Subject& subject) {
  WeakSetRequest request;
  if (setting == nullptr) {
    // The last two are the spellings of the dissertation's tool.
    for (const char* name : {"weak_test", "test_weak", "weak"}) {
      if (find_named(subject.sets, name) != nullptr) request.set = name;
    }
  } else if (setting->is("none") || setting->is("false")) {
    request.wanted = false;
  } else if (!setting->is_map()) {
    request.set = setting->text();
    setting->placing_errors([&] { get_named(subject.sets, request.set, "set"); });
  } else {
    setting->allow_only({"share", "confidence"});
    if (setting->entries().size() != 1) setting->fail("give either 'share' or 'confidence'");
    if (find_named(subject.sets, "weak") != nullptr) {
      setting->fail("the derived set is called 'weak', as one under 'data' is; rename that one");
    }
    const Setting& given = setting->entries()[0];
    if (given.positive() > 1) given.fail("must be at most 1, not {}", given.text());
    if (given.name == "share") {
      request.fraction = given.number();
    } else if (subject.task.is_classification()) {
      request.confidence = given.number();
    } else {
      given.fail("{} has no confidence; give a 'share'", subject.task.noun());
    }
  }
  return request;
}

stats::RatioBands read_bands(const Setting& setting) {
  std::vector<double> limits;
  for (const Setting& limit : setting.items()) limits.push_back(limit.number());
  return setting.placing_errors([&] { return stats::RatioBands::of(limits); });
}

void read_posterior(const Setting& setting, Settings& settings) {
  if (!setting.is_map() && !setting.flag()) return;
  settings.pool = std::max(usual_pool, settings.instances);
  if (!setting.is_map()) return;
  setting.allow_only({"pool", "bands"});
  if (const Setting* pool = setting.find("pool"))
    settings.pool = static_cast<std::size_t>(pool->integer(2, max_instances));
  if (const Setting* bands = setting.find("bands")) settings.bands = read_bands(*bands);
}

double read_false_alarms(const Setting& setting) {
  const double rate = parse_fraction(setting.text()).value_or(0);
  if (rate < 1e-6 || rate > 0.5) setting.fail("give a fraction up to 0.5, such as 0.05 or 5%");
  return rate;
}

void read_criteria(const Setting& section, const Task& task, Settings& settings) {
  if (const Setting* early = section.find("early_stop")) settings.early_stop = early->flag();
  if (const Setting* posterior = section.find("posterior")) read_posterior(*posterior, settings);
  if (const Setting* tolerance = section.find("tolerance")) {
    if (!task.has_error_threshold())
      tolerance->fail("it is for regression and segmentation; remove it");
    settings.tolerance = tolerance->non_negative();
  }
  if (const Setting* discard = section.find("discard_below"))
    settings.discard_below = discard->fraction();
  if (const Setting* rate = section.find("false_alarms"))
    settings.false_alarms = read_false_alarms(*rate);
}

Options keyed_campaign_options() {
  return {flag_option("--operator", "NAME",
                      "Only these operators, by name or code; repeat it or use commas")
              .takes(Option::Count::many),
          shared_option("instances", "N", "Trainings of each mutant [20]"),
          shared_option("grid", "default|full",
                        "A few values for each operator, or all published values on all layers")
              .one_of({"default", "full"}),
          shared_option("search", "grid|binary",
                        "For operators with a strength: every grid value, or the mildest kill")
              .one_of({"grid", "binary"}),
          shared_option("test", "glm|student|wilcoxon|paired", "The statistical test [glm]"),
          shared_option(
              "allow_weak_original", "",
              "Go on if the original does no better than a guess, or worse than the model file")};
}

void apply_posterior_flags(const Arguments& arguments, Settings& settings) {
  const bool stops_early = arguments.has("--early-stop");
  const bool wants_posterior =
      arguments.has("--posterior") || arguments.has("--pool") || arguments.has("--bands");
  // Early stopping and posteriors exclude each other, so a flag for one overrides the other's key.
  if (stops_early) settings.pool.reset();
  settings.early_stop = stops_early || (settings.early_stop && !wants_posterior);
  if (wants_posterior) {
    settings.pool = arguments.count("--pool").value_or(
        settings.pool.value_or(std::max(usual_pool, settings.instances)));
  }
  if (arguments.has("--bands")) settings.bands = read_bands(arguments.setting("--bands"));
}

}  // namespace

Options campaign_options() {
  Options options = keyed_campaign_options();
  for (Option& option : options) option.key.clear();
  return options;
}

Options mutate_options() {
  return Options{flag_option("--dry-run", "",
                             "List the mutants and estimate time and disk; train nothing")} +
         keyed_campaign_options() +
         Options{
             flag_option("--fail-under", "SCORE",
                         "Exit with 1 if the test set's k-score is lower: 0.8 or 80%"),
             flag_option("--budget", "TIME",
                         "Report what is decided after this time, such as 10m [no limit]")
                 .excludes({"--quick", "--shard"}),
             flag_option("--max-instances", "N",
                         "The same after so many instances, whether trained now or stored")
                 .between(2, 1'000'000'000)
                 .excludes({"--quick", "--shard"}),
             shared_option("false_alarms", "RATE",
                           "The fraction of healthy runs that acceptance.json may fail [5%]"),
             flag_option(
                 "--quick", "",
                 "Edit the trained model instead of retraining it: fast, but less realistic"),
             shared_option(
                 "early_stop", "",
                 "Predict each verdict on the test set from as few instances as it needs"),
             flag_option("--posterior", "", "Train larger pools, and give each kill a probability"),
             flag_option("--pool", "N", "For --posterior, instances of each mutant [100]")
                 .between(2, max_instances),
             flag_option(
                 "--bands", "LOW,HIGH",
                 "The ratios between which a posterior's verdict is inconclusive [0.87,1.15]")
                 .takes(Option::Count::commas),
             flag_option("--shard", "K/N", "Train only part K of N, and write no report")
                 .excludes({"--fail-under"}),
             flag_option("--metric-files", "",
                         "Also write each instance's test metric into metrics/, for 'stats'"),
             key_option(
                 "operators",
                 "Operators by name or code, each with its values, layers or search [all that "
                 "apply, except the post-training ones]"),
             key_option("weak_set",
                        "{share: X} or {confidence: X} of the test set, the name of one of your "
                        "sets, or none [{share: 0.5}]"),
             key_option("posterior",
                        "true, or {pool: 100, bands: [0.87, 1.15]}, gives each kill a probability "
                        "[false]"),
             key_option("tolerance",
                        "The largest error of a regression, or 1 less the mean IoU of a mask, that "
                        "counts as right"),
             key_option("discard_below",
                        "DeepMutation's scores leave out post-training instances that keep less "
                        "than this fraction of their original's accuracy [0]"),
             key_option("deterministic", "Says that the training draws no random numbers [false]")};
}

void apply_campaign_flags(const Arguments& arguments, Settings& settings) {
  if (const std::optional<std::int64_t> instances = arguments.integer("--instances")) {
    if (*instances < 2 || *instances > max_instances) {
      throw InputError(
          "--instances is {}, but a kill test needs at least 2 instances (and at most {}); 20 is "
          "usual",
          *instances, max_instances);
    }
    settings.instances = static_cast<std::size_t>(*instances);
  }
  if (const Names operators = arguments.values("--operator"); !operators.empty())
    settings.pick_operators(operators);
  const std::optional<std::string> grid = arguments.value("--grid");
  const std::optional<std::string> search = arguments.value("--search");
  if (grid) settings.full_grid = *grid == "full";
  if (search) settings.binary_search = *search == "binary";
  for (OperatorRequest& request : settings.operators) {
    if (grid) request.full_grid.reset();
    if (search) request.binary_search.reset();
  }
  if (const auto test = arguments.value("--test")) settings.test = stats::parse_test(*test);
  if (arguments.has("--allow-weak-original")) settings.allow_weak_original = true;
}

void apply_mutate_flags(const Arguments& arguments, Settings& settings) {
  if (arguments.has("--quick")) settings.make_quick();
  apply_campaign_flags(arguments, settings);
  apply_posterior_flags(arguments, settings);
  const auto given = [&](const std::string& flag) {
    return Setting{Setting::Kind::scalar, flag, arguments.value(flag).value_or(""), {}, flag};
  };
  if (arguments.value("--budget")) settings.budget = read_seconds(given("--budget"));
  if (arguments.value("--false-alarms"))
    settings.false_alarms = read_false_alarms(given("--false-alarms"));
  settings.max_instances = arguments.count("--max-instances");
}

void Settings::check() const {
  const bool pairs = stats::KillRule{test}.pairs_instances();
  if (early_stop && pool) {
    throw InputError(
        "--early-stop trains fewer instances and --posterior more, so they do not combine; choose "
        "one");
  }
  if (early_stop && quick) throw InputError("--quick trains no mutant, so leave out --early-stop");
  if (early_stop && pairs)
    throw InputError("--early-stop predicts only the glm and student tests, not {}", name_of(test));
  if (pool_size() < instances) {
    throw InputError("a pool of {} cannot supply tests on {} instances; raise --pool", pool_size(),
                     instances);
  }
  for (const OperatorRequest& request : operators) {
    if (request.kind->post_training || (!quick && test != stats::Test::paired)) continue;
    throw InputError("{} is for post-training operators, but {} needs retraining; leave one out",
                     quick ? "--quick" : "the paired test", request.kind->name);
  }
}

void Settings::make_quick() {
  quick = true;
  early_stop = false;
  std::erase_if(operators, [](const auto& request) { return !request.kind->post_training; });
  if (operators.empty()) operators = all_operators(*registry, true);
}

void Settings::pick_operators(const Names& names) {
  std::vector<OperatorRequest> picked;
  for (const std::string& name : names) {
    const Operator* kind = &find_operator(name, *registry);
    if (std::ranges::count(picked, kind, &OperatorRequest::kind) > 0) continue;
    const auto configured = std::ranges::find(operators, kind, &OperatorRequest::kind);
    picked.push_back(configured != operators.end() ? *configured : OperatorRequest{kind});
  }
  put_in_registry_order(picked);
  operators = std::move(picked);
}

Settings read_settings(const Setting& section, const Subject& subject,
                       const Conventions& conventions) {
  check_keys(section, mutate_options());
  const auto registry = std::make_shared<const std::vector<Operator>>(operators_of(subject));
  Settings settings{
      .binary_search = conventions.binary_search,
      .registry = registry,
      .operators = read_operators(section.find("operators"), *registry, subject.graph),
      .weak = read_weak_set(section.find("weak_set"), subject),
      .conventions = conventions};
  if (const Setting* instances = section.find("instances")) {
    if (instances->number() < 2) {
      instances->fail("a kill test needs at least 2 instances, not {}; 20 is usual",
                      instances->text());
    }
    settings.instances = static_cast<std::size_t>(instances->integer(2, max_instances));
  }
  if (const Setting* grid = section.find("grid"))
    settings.full_grid = grid->word({"default", "full"}) == "full";
  if (const Setting* search = section.find("search")) {
    settings.binary_search = search->word({"grid", "binary"}) == "binary";
  }
  if (const Setting* test = section.find("test")) {
    const std::string& name = test->text();
    settings.test = test->placing_errors([&] { return stats::parse_test(name); });
  }
  if (const Setting* allow = section.find("allow_weak_original"))
    settings.allow_weak_original = allow->flag();
  if (const Setting* declared = section.find("deterministic"))
    settings.deterministic = declared->flag();
  read_criteria(section, subject.task, settings);
  return settings;
}

}  // namespace deepassay::mutation
