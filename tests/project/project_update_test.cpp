#include "project/init/project_update.hpp"

#include "formats/yaml.hpp"
#include "project/init/from_script.hpp"
#include "support/files.hpp"

namespace deepassay {

TEST(ProjectUpdate, KeepsOtherSectionsWithTheirComments) {
  const std::string own = "\n# Ours.\ngates:\n  # Why.\n  metric: 0.9\nclasses:\n- a\n- b\n";
  EXPECT_EQ(update_project("# Old.\nmodel: a.keras\ntraining: {epochs: 2}\n" + own,
                           "model: b.keras\ngates: {}\nseed: 1\n", {"model", "training"}),
            "model: b.keras\n\n# Ours.\ngates:\n  # Why.\n  metric: 0.9\nseed: 1\n"
            "classes:\n- a\n- b\n");
}

TEST(ProjectUpdate, KeepsTheValuesOfJsonAndOfAliases) {
  for (const char* earlier : {R"({"model": "a", "classes": ["007", "1e3"]})",
                              "model: &names [007, 1e3]\nclasses: *names\n"}) {
    const Setting file = parse_yaml(update_project(earlier, "model: b\n", {"model"}), "new");
    EXPECT_EQ(file.at("model").text(), "b");
    EXPECT_THAT(file.at("classes").texts(), ElementsAre("007", "1e3"));
  }
}

TEST(ProjectUpdate, KeepsTheSetsThatWereAddedToACapture) {
  const Setting earlier = parse_yaml(
      "model: deepassay-captured/model.json\n"
      "data: {train: {x: deepassay-captured/x.npy}, test: deepassay-captured/t.npy, hard: h.npz}",
      "old");
  EXPECT_EQ(script_sections({.script = "train.py"}, ".", earlier),
            Json::parse(R"({"program": {"script": "train.py", "engine": "auto"},
                            "data": {"hard": "h.npz"}})"));
}

}  // namespace deepassay
