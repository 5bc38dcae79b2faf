#include "app/dissertation/config.hpp"

#include "core/registry.hpp"
#include "embedded/audio.hpp"
#include "embedded/driving.hpp"
#include "embedded/gaze.hpp"
#include "embedded/mnist.hpp"
#include "embedded/movies.hpp"
#include "formats/yaml.hpp"
#include "methods/mutation/operator.hpp"

namespace deepassay::dissertation {
namespace {

struct Example {
  std::string_view name;
  std::string_view file;
  std::string_view text;
};

constexpr std::array examples{Example{"mnist", "mnist.yaml", embedded::mnist},
                              Example{"audio", "audio.yaml", embedded::audio},
                              Example{"lenet", "gaze.yaml", embedded::gaze},
                              Example{"udacity", "driving.yaml", embedded::driving},
                              Example{"movie", "movies.yaml", embedded::movies}};

}  // namespace

Config read_config(const Path& path) {
  const Setting file = read_yaml(path);
  // The config's Python program is never run, and the tool itself ignores the config's algorithm.
  file.allow_only({"subject_name", "original_path", "mutations", "mode", "criterion", "workers_num",
                   "save_path", "algorithm"});
  const std::string subject = file.at("subject_name").word(names_of(examples));
  const Example& example = get_named(examples, subject, "subject");
  Config config{.selection = {subject, {}, {"k_score"}, {"test"}},
                .example = example.text,
                .example_name = example.file};
  const Setting& mutations = file.at("mutations");
  for (const Setting& item : mutations.items()) {
    const std::string& name = item.text();
    config.selection.operators.emplace_back(
        item.placing_errors([&] { return mutation::find_operator(name).name; }));
  }
  if (config.selection.operators.empty()) mutations.fail("names no operator");
  if (const Setting* mode = file.find("mode")) {
    // The tool's README spells this mode "weak_test".
    config.selection.modes = {mode->is("weak_test") ? "test_weak" : mode->word(all_modes())};
  }
  if (const Setting* criterion = file.find("criterion"))
    config.selection.criteria = {criterion->word(all_criteria())};
  if (const Setting* workers = file.find("workers_num"))
    config.workers = static_cast<int>(workers->integer(1, 4096));
  if (const Setting* save_path = file.find("save_path")) config.save_path = save_path->text();
  return config;
}

}  // namespace deepassay::dissertation
