// run, compare and what they write for CI.
#include <csignal>

#include "support/generation.hpp"
#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

void write_run_project(const Scratch& folder, const std::string& changes) {
  write_blobs(folder);
  Json project = blob_project(Json::parse(R"({"mutation": {"instances": 8, "operators":
      {"change_label": [5, 95], "change_learning_rate": [0.00001]}}})"));
  project.merge_patch(Json::parse(changes));
  folder.write("deepassay.yaml", project.dump());
}

std::map<std::string, std::string> statuses(const Json& run) {
  std::map<std::string, std::string> all;
  for (const Json& step : run.at("steps")) all[step.at("name")] = step.at("status");
  return all;
}

}  // namespace

TEST(Run, JoinsEveryMethodInOneReportThatTheJsonGivesAgain) {
  const Scratch folder;
  Json project = write_tinted_images(folder);
  project["mutation"]["operators"] = {"change_label"};
  project["generation"] = {{"evaluations", 900}, {"cells", 8}, {"archive", 8}};
  folder.write("deepassay.yaml", project.dump());
  const Json run = succeed(folder, {"run"});
  // The project has no script to diagnose, and no model file to accept.
  EXPECT_THAT(statuses(run), testing::Each(testing::AnyOf(testing::Pair(testing::_, "done"),
                                                          testing::Pair("accept", "skipped"),
                                                          testing::Pair("diagnose", "skipped"))));
  std::size_t vetted = 0;
  for (const Json& target : run["results"]["generation"]["targets"]) {
    for (const Json& failure : target["failures"]) vetted += failure["vetted"] == true ? 1 : 0;
  }
  EXPECT_LE(run["results"]["repair"]["failures"]["read"], vetted);
  const Json alone = succeed(folder, {"mutate", "--out", "alone"});
  EXPECT_EQ(alone["mutants"], run["results"]["mutation"]["mutants"]);
  EXPECT_EQ(alone["instances_trained"], 0);
  EXPECT_EQ(run_program(folder, {"report", "deepassay-out/run.json", "--out", "again"}).status, 0);
  for (const char* file : {"report.html", "junit.xml", "summary.md", "tables/mutation.mutants.csv"})
    EXPECT_EQ(content_of(folder / "again" / file), content_of(folder / "deepassay-out" / file));
  EXPECT_THAT(content_of(folder / "again/summary.md"), Not(HasSubstr("<b>")));
}

TEST(Run, SaysWhyAStepIsSkipped) {
  const Scratch folder;
  write_run_project(folder, "{}");
  const Json run = succeed(folder, {"run", "--skip", "localize"});
  EXPECT_EQ(statuses(run)["mutate"], "done");
  for (const char* name : {"localize", "generate", "repair", "strengthen"})
    EXPECT_EQ(statuses(run)[name], "skipped");
  for (const Json& step : run["steps"])
    EXPECT_EQ(step["reason"].is_null(), step["status"] == "done");
  EXPECT_THAT(run_program(folder, {"run", "--only", "mutate"}).out,
              testing::AllOf(testing::ContainsRegex("[0-9] others +skipped .* on the command line"),
                             Not(HasSubstr("localize "))));
  EXPECT_THAT(run_program(folder, {"run", "--only", "mutant"}).err, HasSubstr("'mutate'"));
  EXPECT_EQ(run_program(folder, {"run", "--operator", "change_lable"}).status, 2);
  write_run_project(folder, R"({"gates": {"metric": 90}})");
  EXPECT_THAT(run_program(folder, {"run"}).err, HasSubstr("at most 1"));
  write_run_project(folder, R"({"traning": {}})");
  EXPECT_THAT(run_program(folder, {"run"}).err,
              HasSubstr("traning: unknown key 'traning'; did you mean 'training'?"));
}

TEST(Run, ASpentBudgetIsInconclusive) {
  const Scratch folder;
  write_run_project(folder, "{}");
  succeed(folder, {"run"});
  folder.write("baseline.json", content_of(folder / "deepassay-out/baseline.json"));
  write_run_project(folder, R"({"training": {"epochs": 100000}, "gates": {"k_score": 0}})");
  const Finished finished = run_program(folder, {"run", "--budget", "1s", "--json"});
  EXPECT_EQ(finished.status, 3);
  EXPECT_EQ(finished.json()["verdict"], "inconclusive");
  EXPECT_EQ(statuses(finished.json())["mutate"], "out_of_time");
  EXPECT_THAT(content_of(folder / "deepassay-out/junit.xml"), HasSubstr("<error message="));
  EXPECT_EQ(run_program(folder, {"compare", "baseline.json"}).status, 2);
  for (const char* stale : {"baseline.json", "tables/mutation.mutants.csv"})
    EXPECT_FALSE(exists(folder / "deepassay-out" / stale));
}

TEST(Run, CtrlCIsNoSpentBudget) {
  const Scratch folder;
  write_run_project(folder, R"({"training": {"epochs": 100000}})");
  const RunningProgram program(folder, {"run"});
  program.wait_for_error("== ");
  program.send(SIGINT);
  EXPECT_EQ(program.wait().status, 130);
}

TEST(Run, GatesFailOnABoundAndOnADropFromTheBaseline) {
  const Scratch folder;
  const Names run{"run", "--only", "mutate"};
  write_run_project(folder, R"({"gates": {"k_score": "100%"}})");
  EXPECT_EQ(run_program(folder, run).status, 1);
  EXPECT_THAT(content_of(folder / "deepassay-out/junit.xml"), HasSubstr("<failure message="));
  folder.write("baseline.json", content_of(folder / "deepassay-out/baseline.json"));

  write_run_project(folder, R"({"gates": {"baseline": "baseline.json"}, "seed": 1})");
  EXPECT_EQ(succeed(folder, run)["verdict"], "pass");
  EXPECT_EQ(succeed(folder, {"compare", "baseline.json"})["verdict"], "pass");
  write_run_project(folder,
                    R"({"gates": {"baseline": "baseline.json"}, "training": {"epochs": 1}})");
  EXPECT_THAT(run_program(folder, run).err, HasSubstr("failed: The original's accuracy goes from"));
  EXPECT_EQ(run_program(folder, {"compare", "baseline.json"}).status, 1);
  EXPECT_EQ(run_program(folder, {"compare", "deepassay.yaml"}).status, 2);
}

TEST(Run, APullRequestSamplesTheDataAndComputesFrozenFeaturesOnce) {
  const Scratch folder;
  Json project = write_tinted_images(folder);
  succeed(folder, {"train", "--save", "base.json"});
  project.merge_patch(Json::parse(R"({
    "model": "base.json",
    "training": {"start": "file", "freeze": ["conv"]},
    "pull_request": {"mutation": {"instances": 4, "operators": ["change_label"]}}})"));
  project["mutation"] = project["pull_request"]["mutation"];
  folder.write("deepassay.yaml", project.dump());
  const Json whole = succeed(folder, {"mutate"});
  const Json cheap = succeed(folder, {"run", "--pull-request"})["results"]["mutation"];
  EXPECT_THAT(cheap["profile"].dump(), HasSubstr("computed once"));
  EXPECT_EQ(files_ending(folder / ".deepassay", ".features").size(), 2U);
  EXPECT_NEAR(cheap["sets"]["test"]["original"]["mean"], whole["sets"]["test"]["original"]["mean"],
              0.01);
  project["pull_request"]["rows"] = 300;
  folder.write("deepassay.yaml", project.dump());
  EXPECT_EQ(
      succeed(folder, {"run", "--pull-request"})["results"]["mutation"]["sets"]["train"]["inputs"],
      300);
}

TEST(Run, APullRequestAddsItsGatesToTheProjects) {
  const Scratch folder;
  write_run_project(folder, R"({"gates": {"metric": 1, "metamorphic": true},
                            "pull_request": {"rows": 100, "gates": {"metric": 0.5}}})");
  const Finished both = run_program(folder, {"run", "--pull-request", "--json"});
  EXPECT_EQ(both.status, 1);
  EXPECT_EQ(both.json()["gates"].size(), 1U);
  write_run_project(folder,
                    R"({"gates": {"metric": 1}, "pull_request": {"gates": {"k_score": 0}}})");
  const Finished finished = run_program(folder, {"run", "--pull-request", "--json"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_EQ(finished.json()["gates"].size(), 2U);
}

}  // namespace deepassay
