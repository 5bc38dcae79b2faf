#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

Json two_operators() {
  return Json::parse(
      R"({"mutation": {"instances": 6, "operators": {"change_label": [0, 1, 95], "remove_bias": "all"}}})");
}

}  // namespace

TEST(Mutate, ScoresGatesAndReports) {
  const Scratch folder;
  load_blobs(folder, two_operators());
  const Finished run = run_program(folder, {"mutate", "--json"});
  ASSERT_EQ(run.status, 0) << run.err;
  const Json result = run.json();
  EXPECT_EQ(result, read_json(folder / "deepassay-out/mutation.json"));
  EXPECT_EQ(result["format_version"], 1);
  EXPECT_EQ(result["instances_trained"], 36);
  EXPECT_EQ(result["sets"]["test"]["judged"], 4);
  EXPECT_EQ(result["sets"]["weak"]["inputs"], 50);
  const Json& broken = result["mutants"][2];
  EXPECT_EQ(broken["id"], "change_label:95");
  EXPECT_EQ(broken["sets"]["test"]["killed"], true);
  EXPECT_GT(broken["sets"]["test"]["effect_size"], 3);
  EXPECT_EQ(result["mutants"][3]["layer"], "hidden");

  const Finished gated = run_program(folder, {"mutate", "--fail-under", "100%"});
  EXPECT_EQ(gated.status, 1);
  EXPECT_THAT(gated.out, HasSubstr("Trained 0 instances and reused 36"));
  EXPECT_THAT(
      gated.out,
      HasSubstr("The test set does not notice when 1% of the labels of class 1 are wrong."));
  EXPECT_EQ(run_program(folder, {"mutate", "--fail-under", "0.25"}).status, 0);

  const std::string page = content_of(folder / "deepassay-out/report.html");
  std::filesystem::remove(folder / "deepassay.yaml");
  EXPECT_EQ(run_program(folder, {"report", "deepassay-out/mutation.json", "--out", "again"}).status,
            0);
  EXPECT_EQ(content_of(folder / "again/report.html"), page) << "the JSON alone gives the page";
  EXPECT_THAT(page, HasSubstr("<svg"));
  for (const char* outside : {"src=", "href=\"", "url("})
    EXPECT_THAT(page, Not(HasSubstr(outside)));
}

TEST(Mutate, ADryRunPredictsTheCampaignAndWritesNothing) {
  const Scratch folder;
  load_blobs(folder);
  const Names command{"mutate",      "--operator", "TCL,add_bias", "--operator", "HDB",
                      "--instances", "3",          "--json"};
  Names dry = command;
  dry.emplace_back("--dry-run");
  const Json plan = run_program(folder, dry).json();
  EXPECT_FALSE(exists(folder / ".deepassay") || exists(folder / "deepassay-out"));
  EXPECT_EQ(plan["mutants"][1]["description"], "25% of the labels of class 1 are wrong");
  EXPECT_EQ(plan["not_applicable"][0]["operator"], "add_bias");
  EXPECT_GT(plan["estimate"]["seconds"], 0);
  EXPECT_EQ(plan["estimate"]["instances_to_train"],
            run_program(folder, command).json()["instances_trained"]);
  EXPECT_EQ(run_program(folder, dry).json()["estimate"]["disk_bytes"], 0);
}

TEST(Mutate, UsersTextStaysText) {
  const Scratch folder;
  const std::string name = "<b onx=\"1\">&\x1b[2J{{ 7 }}";
  Json changes = two_operators();
  changes["data"][name] = "test.npz";
  changes["model"]["layers"] = blob_project()["model"]["layers"];
  changes["model"]["layers"][0]["dense"]["name"] = name;
  load_blobs(folder, changes);
  const Finished run = run_program(folder, {"mutate"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, Not(HasSubstr("\x1b")));
  const std::string page = content_of(folder / "deepassay-out/report.html");
  EXPECT_THAT(page, Not(HasSubstr("<b onx")));
  EXPECT_THAT(page, HasSubstr("&lt;b onx=&quot;1&quot;&gt;&amp;"));
}

TEST(Commands, BadInputExitsWith2BeforeAnyTraining) {
  const Scratch folder;
  load_blobs(folder);
  folder.write("cut.npz", content_of(folder / "test.npz").substr(0, 500));
  folder.write("cut.yaml", blob_project({{"data", {{"test", "cut.npz"}}}}).dump());
  folder.write("typo.yaml", blob_project({{"mutation", {{"instance", 3}}}}).dump());
  const std::vector<std::pair<Names, std::string>> cases{
      {{"mutate", "-p", "absent.yaml"}, "absent.yaml: there is no such project file"},
      {{"mutate", "-p", "cut.yaml"}, "cut.npz: the zip archive is truncated"},
      {{"train", "-p", "typo.yaml"}, "did you mean 'instances'?"},
      {{"mutate", "--instances", "1"}, "at least 2 instances"},
      {{"mutate", "--operator", "change_lable"}, "did you mean 'change_label'?"},
      {{"mutate", "--operator", "add_bias"}, "no chosen operator applies"},
      {{"mutate", "--fail-under", "80"}, "such as 80%"},
      {{"mutate", "--compat", "deepcrim"}, "did you mean 'deepcrime'?"},
      {{"mutate", "--jobs", "0"}, "--jobs"},
      {{"train", "--out", "train.npz/results"}, "train.npz: is a file"},
      {{"mutat"}, "did you mean 'mutate'?"},
      {{"report"}, "run 'deepassay mutate' first"},
      {{"report", "cut.yaml"}, "not a deepassay result"},
      {{"init"}, "exists already"},
  };
  for (auto [arguments, expected] : cases) {
    arguments.emplace_back("--json");
    const Finished run = run_program(folder, arguments);
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr(expected));
    EXPECT_EQ(run.json()["kind"], "error");
  }
  EXPECT_FALSE(exists(folder / ".deepassay"));
}

TEST(Commands, ReadFlagsAsShellScriptsWriteThem) {
  const Scratch folder;
  load_blobs(folder);
  const std::string project = content_of(folder / "deepassay.yaml");
  for (const char* off : {"--force=no", "--force=0", "--force=false", "--force=perhaps"}) {
    EXPECT_EQ(run_program(folder, {"init", "--train", "train.npz", off}).status, 2) << off;
    EXPECT_EQ(content_of(folder / "deepassay.yaml"), project) << off;
  }
  const Json trained = succeed(folder, {"--seed", "1", "train", "--seed", "2", "--out", ""});
  EXPECT_EQ(trained["subject"]["seed"], 2);
  EXPECT_TRUE(exists(folder / "deepassay-out/training.json"));
}

TEST(Commands, InitWritesAProjectThatTrains) {
  const Scratch folder;
  write_blobs(folder);
  ASSERT_EQ(run_program(folder,
                        {"init", "-p", "sub/p.yaml", "--train", "train.npz", "--test", "test.npz"})
                .status,
            0);
  const Json result =
      run_program(folder, {"train", "-p", "sub/p.yaml", "--instances", "2", "--json"}).json();
  ASSERT_EQ(result["instances"].size(), 2U);
  EXPECT_GT(result["instances"][0]["metric"], 0.8);
  EXPECT_LT(result["instances"][0]["loss"], 0.7);
  EXPECT_TRUE(exists(folder / "sub/.deepassay"));
  const Json campaign = run_program(folder, {"mutate", "-p", "sub/p.yaml", "--instances", "2",
                                             "--operator", "HDB", "--json"})
                            .json();
  EXPECT_EQ(campaign["instances_reused"], 2) << "train and mutate share the originals";
}

TEST(Commands, TheDemoLearnsRealDigits) {
  const Scratch folder;
  const Finished run =
      run_program(folder, {"demo", "--instances", "2", "--operator", "HDB", "--json"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_GT(run.json()["sets"]["test"]["original"]["mean"], 0.9);
  EXPECT_EQ(run.json()["sets"]["test"]["k_score"], 1);
  const Json plan = run_program(folder, {"demo", "--dry-run", "--json"}).json();
  EXPECT_GE(plan["mutants"].size(), 40U);
  EXPECT_GE(27 - plan["not_applicable"].size(), 15U);
}

}  // namespace deepassay
