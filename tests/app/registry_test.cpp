#include "app/registry.hpp"

#include "contributing_example.hpp"
#include "support/subjects.hpp"

namespace deepassay::app {

TEST(Registry, HasEachCommandInOneGroupOfTheHelp) {
  Names grouped;
  for (const CommandGroup& group : command_groups())
    grouped.insert(grouped.end(), group.commands.begin(), group.commands.end());
  Names shown;
  for (const Command& command : commands()) {
    if (!command.help.empty()) shown.push_back(command.name);
  }
  EXPECT_THAT(grouped, testing::UnorderedElementsAreArray(shown));
}

TEST(Docs, TheMethodInContributingWorks) {
  const Scratch folder;
  const Subject subject = load_blobs(folder).subject;
  Arguments arguments;
  arguments.set("--project", folder / "deepassay.yaml");
  arguments.set("--allowed", "7");
  Context context = make_context(arguments, nullptr);
  const Json result = result_json(*errors::method().command.run(context).result);
  const Instance instance = context.trainer().complete(studied_job(subject)).instance;
  const double accuracy = instance.measure(subject.metric, subject, Subject::test_index);
  EXPECT_EQ(result.at("errors"), std::lround(100 * (1 - accuracy)));
  EXPECT_EQ(result.at("allowed"), 7);
  EXPECT_EQ(result.at("instances_trained"), 1);
}

TEST(Context, LoadsTheProjectOnceForAllStepsOfARun) {
  const Scratch folder;
  load_blobs(folder);
  Arguments arguments;
  arguments.set("--project", folder / "deepassay.yaml");
  Context run = make_context(arguments, nullptr);
  run.open(Purpose::as_data_allow);
  for (const Purpose purpose : {Purpose::training, Purpose::evaluation, Purpose::as_data_allow}) {
    Context step = run.for_step(arguments, {});
    step.open(purpose, Route::script);
    EXPECT_EQ(&step.project(), &run.project());
  }
}

TEST(Registry, ExplainsEveryFlagAndField) {
  for (const auto& [path, command] : command_paths()) {
    for (const Option& option : command->options)
      EXPECT_NE(option.help, "") << path << " " << option.flag << option.key;
  }
  for (const ResultKind& kind : result_kinds()) {
    std::vector<FieldDescription> rows;
    Fields fields = Fields::describing(rows, "");
    kind.make()->declare(fields);
    for (const FieldDescription& row : rows)
      EXPECT_NE(row.meaning, "") << kind.name << " " << row.path;
  }
}

}  // namespace deepassay::app
