#include "app/study/design.hpp"

#include <algorithm>
#include <set>

#include "core/folder.hpp"
#include "core/hash.hpp"
#include "core/registry.hpp"
#include "formats/yaml.hpp"
#include "project/init/project_update.hpp"

namespace deepassay::study {
namespace {

/// Factors multiply, so a slip could otherwise ask for millions of runs.
constexpr std::size_t max_runs = 20'000;

Path whole_path(const Path& path) { return weakly_canonical(absolute(path)); }

Setting entry_or_nothing(const Setting& map, const char* key) {
  const Setting* found = map.find(key);
  return found != nullptr ? *found : Setting{.place = map.place};
}

/// A run, while its levels are being chosen.
struct LevelChoice {
  Variables variables;
  Levels labels;
  std::string name;

  LevelChoice with(const std::string& factor, const std::string& level) const {
    LevelChoice next = *this;
    next.variables.set_text(factor, level);
    set_level(next.labels, factor, level);
    next.name += (name.empty() ? "" : "/") + as_file_name(level);
    return next;
  }
};

/// Returns the factor's levels. Each has its name, and holds its variables if it has any.
std::vector<Setting> levels_of(const Setting& factor, const Variables& variables) {
  std::vector<Setting> levels;
  if (const Setting& given = variables.resolve(factor); given.is_map()) {
    levels = given.children;
  } else if (!given.is_null()) {
    const Setting listed = variables.expand(given);
    for (const Setting& item : listed.items())
      levels.push_back({.name = item.text(), .place = item.place});
  }
  if (levels.empty()) factor.fail("it has no levels; give some, or remove it");
  return levels;
}

class DesignReader {
 public:
  explicit DesignReader(const Context& context)
      : context_(context),
        path_(context.arguments().path("file").value_or("")),
        file_(read_yaml(path_)),
        here_(whole_path(path_).parent_path()),
        runs_(whole_path(context.options().out_folder) / "runs") {}

  StudyDesign read() {
    if (file_.is_map() && file_.find("data") != nullptr && file_.find("parts") == nullptr)
      file_.fail("is a project file; a study has 'parts', which may name it under 'project'");
    file_.allow_only({"title", "notes", "let", "sizes", "parts", "tables", "comparisons", "slurm"});
    const Variables variables = read_variables();
    const auto expanded = [&](const char* key) {
      return variables.expand(entry_or_nothing(file_, key));
    };
    const Setting title = expanded("title");
    design_.title = title.is_null() ? path_.stem().string() : title.text();
    if (const Setting notes = expanded("notes"); !notes.is_null()) design_.notes = notes.texts();
    design_.factors = {"part"};
    for (const Setting& part : file_.at("parts").entries()) read_part(part, variables);
    if (design_.parts.empty()) file_.at("parts").fail("name at least one");
    if (has_repeats_) design_.factors.emplace_back("repeat");
    design_.factors.emplace_back("measure");
    design_.tables = expanded("tables");
    design_.comparisons = expanded("comparisons");
    return std::move(design_);
  }

 private:
  Variables read_variables() {
    Variables variables;
    const Setting shared = entry_or_nothing(file_, "let");
    const Setting sizes = entry_or_nothing(file_, "sizes");
    const std::optional<std::string> chosen = context_.arguments().value("--size");
    Setting size;
    if (chosen || !sizes.entries().empty()) {
      size = chosen ? get_named(sizes.children, *chosen, "size") : sizes.children[0];
      design_.size = size.name;
      variables.set_text("size", size.name);
    }
    variables.set_all(shared);
    variables.set_all(size);
    Names known = names_of(shared.children);
    std::ranges::copy(names_of(size.children), std::back_inserter(known));
    for (const std::string& given : context_.arguments().values("--let")) {
      const std::size_t sign = given.find('=');
      const std::string name = given.substr(0, sign);
      if (sign == std::string::npos) throw InputError("--let {}: write NAME=VALUE", quote(given));
      if (std::ranges::count(known, name) == 0)
        throw InputError("--let: {}", unknown_name("variable", name, known));
      variables.set(name, parse_yaml(given.substr(sign + 1), "--let " + name));
    }
    variables.set_text("here", here_);
    variables.set_text("data", whole_path(context_.arguments().path("--data").value_or(".")));
    variables.set_text("runs", runs_);
    return variables;
  }

  void add_factor(const std::string& name) {
    if (std::ranges::count(design_.factors, name) == 0) design_.factors.push_back(name);
  }

  void read_part(const Setting& part, const Variables& variables) {
    // Each factor multiplies the runs, so no study within max_runs needs more factors than this.
    constexpr std::size_t max_factors = 20;
    part.allow_only({"vary", "repeats", "project", "folder", "set", "copy", "command", "measure"});
    design_.parts.push_back({part.name});
    const Setting factors = entry_or_nothing(part, "vary");
    if (factors.entries().size() > max_factors)
      factors.fail("it has more than the limit of {} factors", max_factors);
    for (const Setting& factor : factors.entries()) {
      require_free_name(factor.name, factor);
      add_factor(factor.name);
    }
    vary(part, factors.entries(), LevelChoice{variables}.with("part", part.name));
  }

  void vary(const Setting& part, std::span<const Setting> factors, const LevelChoice& choice) {
    if (factors.empty()) {
      repeat(part, choice);
      return;
    }
    for (const Setting& level : levels_of(factors[0], choice.variables)) {
      LevelChoice next = choice.with(factors[0].name, level.name);
      next.variables.set_all(choice.variables.resolve(level));
      vary(part, factors.subspan(1), next);
    }
  }

  void repeat(const Setting& part, const LevelChoice& choice) {
    const Setting* given = part.find("repeats");
    if (given == nullptr) {
      add_run(part, choice);
      return;
    }
    has_repeats_ = true;
    const std::int64_t count = choice.variables.expand(*given).integer(1, max_runs);
    for (std::int64_t i = 0; i < count; ++i)
      add_run(part, choice.with("repeat", std::to_string(i)));
  }

  void add_run(const Setting& part, LevelChoice choice) {
    if (!names_.insert(choice.name).second)
      part.fail("two runs would be called {}; name each level once", quote(choice.name));
    if (names_.size() > max_runs) part.fail("the study has over the limit of {} runs", max_runs);
    StudyRun run{.name = choice.name, .labels = choice.labels, .folder = runs_ / choice.name};
    choice.variables.set_text("run", run.folder);
    const auto expanded = [&](const char* key) {
      return choice.variables.expand(entry_or_nothing(part, key));
    };
    read_command(choice.variables.expand(part.at("command")), run);
    const Setting project =
        add_project(expanded("project"), expanded("folder"), expanded("set"), run);
    add_seed(project, run);
    const Setting copies = expanded("copy");
    for (const Setting& entry : copies.entries()) {
      if (as_file_name(entry.name) != entry.name) entry.fail("give a file's name, without folders");
      run.files[entry.name] = copied_text(entry, here_);
    }
    const Json work =
        Json::array({part.name, run.words, run.files, run.project_folder.value_or("")});
    if (const auto [first, is_new] = works_.emplace(digest_of(to_text(work)), run.name); !is_new) {
      part.fail(
          "the runs {} and {} would be the same; use every factor, and leave --seed to 'repeats'",
          quote(first->second), quote(run.name));
    }
    run.measures = read_measures(expanded("measure"));
    for (const StudyMeasure& measure : run.measures) {
      for (const std::string& factor : measure.factors()) {
        if (find_key(run.labels, factor) != nullptr)
          throw InputError("{}: {} is under 'vary' too; rename one", measure.place, quote(factor));
        add_factor(factor);
      }
    }
    design_.parts.back().runs.push_back(std::move(run));
  }

  static void read_command(const Setting& command, StudyRun& run) {
    if (command.items().empty() || command.items()[0].text().find(' ') != std::string::npos)
      command.fail("write it as a list of words, such as [mutate, --instances, 5]");
    run.words = command.texts();
    for (const std::string& word : run.words) {
      const std::string flag = word.substr(0, word.find('='));
      if (std::ranges::count(Names{"-p", "--project", "--project-folder", "--out", "--store",
                                   "--json", "--runner", "--detach", "deepassay", "--shard"},
                             flag) > 0)
        command.fail("leave out {}, which the study looks after", flag);
      const Path path = word.starts_with("--") ? word.substr(word.find('=') + 1) : word;
      if (path.is_absolute()) run.inputs.push_back({path});
    }
  }

  void add_seed(const Setting& project, StudyRun& run) const {
    const auto is_seed = [](const std::string& word) {
      return word.substr(0, word.find('=')) == "--seed";
    };
    const std::optional<std::int64_t> seed = context_.options().seed();
    const std::string* repeat = find_key(run.labels, "repeat");
    if (std::ranges::any_of(run.words, is_seed) || (!seed && repeat == nullptr)) return;
    const Setting* own = project.find("seed");
    const std::int64_t first =
        seed.value_or(own != nullptr ? own->integer(0, std::int64_t{1} << 53U) : 0);
    run.words.push_back(
        fmt::format("--seed={}", first + (repeat != nullptr ? std::stoll(*repeat) : 0)));
  }

  Setting add_project(const Setting& given, const Setting& folder, const Setting& changes,
                      StudyRun& run) {
    if (given.is_null()) {
      for (const Setting* other : {&folder, &changes}) {
        if (!other->is_null()) other->fail("it needs a 'project'");
      }
      return {};
    }
    Path start = here_;
    const Setting* source = &given;
    if (!given.is_map()) {
      const Path path = whole_path(here_ / given.text());
      if (!projects_.contains(path))
        projects_[path] = given.placing_errors([&] { return read_yaml(path); });
      source = &projects_[path];
      start = path.parent_path();
    }
    if (!folder.is_null()) start = whole_path(here_ / folder.text());
    if (!is_directory(start)) folder.fail("there is no folder {}; see --data", start.string());
    Setting project = with_changes(*source, changes);
    std::erase_if(project.children, [](const Setting& entry) { return entry.name == "slurm"; });
    run.files["deepassay.yaml"] = to_yaml(as_written(project));
    run.project_folder = start;
    std::ranges::copy(possible_inputs(project, start), std::back_inserter(run.inputs));
    return project;
  }

  const Context& context_;
  Path path_;
  Setting file_;
  Path here_;
  Path runs_;
  StudyDesign design_;
  bool has_repeats_ = false;
  std::set<std::string> names_;
  /// Maps the digest of each run's work to its name, to detect two runs that would be the same.
  std::map<std::string, std::string> works_;
  std::map<Path, Setting> projects_;
};

}  // namespace

StudyDesign read_design(const Context& context) { return DesignReader(context).read(); }

}  // namespace deepassay::study
