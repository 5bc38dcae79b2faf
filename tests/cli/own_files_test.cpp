// No command loses a file of the user's, or leaves an earlier result in the place of its own.
#include <csignal>
#include <fstream>
#include <thread>

#include "core/file_lock.hpp"
#include "formats/npy.hpp"
#include "support/generation.hpp"
#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

class OwnFiles : public testing::Test {
 protected:
  OwnFiles() {
    write_blobs(folder);
    write_project("{}");
  }

  void write_project(const std::string& changes) const {
    Json project = blob_project(
        Json::parse(R"({"mutation": {"instances": 4, "operators": {"change_label": [95]}}})"));
    project.merge_patch(Json::parse(changes));
    folder.write("deepassay.yaml", project.dump());
  }

  /// The message of a command that must end as bad input.
  std::string refusal(const Names& words) const {
    const Finished run = run_program(folder, words);
    EXPECT_EQ(run.status, 2) << run.err;
    return run.err;
  }

  bool has_trained() const { return exists(folder / ".deepassay/store.json"); }

  Names visible_files() const {
    Names names;
    for (const auto& entry : fs::recursive_directory_iterator(out)) {
      const std::string name = entry.path().lexically_relative(out).string();
      if (entry.is_regular_file() && !name.starts_with('.')) names.push_back(name);
    }
    return names;
  }

  const Scratch folder;
  const Path out = folder / "deepassay-out";
  const Names short_run{"run", "--only", "mutate,map"};
};

Names operator+(Names first, const Names& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

TEST_F(OwnFiles, RunRefusesBeforeItTrainsAndKeepsWhatIsInItsWay) {
  for (const char* name :
       {"summary.md", "junit.xml", "baseline.json", "report.html", "run.json", "mutation.json"}) {
    const Path mine = folder.write(name, "mine");
    EXPECT_THAT(refusal({"run", "--out", "."}), HasSubstr(name));
    refusal({"run", "--out", ".", "-p", "nosuch.yaml"});
    EXPECT_EQ(content_of(mine), "mine");
    fs::remove(mine);
  }
  EXPECT_FALSE(has_trained());
}

TEST_F(OwnFiles, FilesThatOnlyLookLikeOursStayThroughReruns) {
  const Names names{"tables/map.regions.csv", "tables/study.patients.csv", "map.html",
                    "metrics/results_model_mine.csv", "localization/png/failure_mine.png"};
  for (const std::string& name : names) folder.write(name, "mine");
  for (int round = 0; round < 2; ++round) {
    succeed(folder, short_run + Names{"--out", "."});
    succeed(folder, {"mutate", "--metric-files", "--out", "."});
    succeed(folder, {"localize", "--out", "."});
  }
  for (const std::string& name : names) EXPECT_EQ(content_of(folder / name), "mine") << name;
}

TEST_F(OwnFiles, AReportThatWasEditedIsTheUsers) {
  succeed(folder, short_run);
  std::ofstream(out / "tables/mutation.mutants.csv", std::ios::app) << "my remark\n";
  EXPECT_THAT(refusal(short_run), HasSubstr("mutation.mutants.csv: was changed after"));
  EXPECT_THAT(content_of(out / "tables/mutation.mutants.csv"), HasSubstr("my remark"));
}

TEST_F(OwnFiles, NamedOutputsReplaceOnlyTheirOwnEarlierVersions) {
  folder.write("net.safetensors", "mine");
  EXPECT_THAT(refusal({"train", "--save", "net.json"}), HasSubstr("net.safetensors"));
  EXPECT_FALSE(has_trained());
  folder.write("x.npy", to_npy(Array({1, 4}, std::vector<float>(4, 1))));
  for (const char* seed : {"1", "2"}) {
    succeed(folder, {"train", "--save", "m.json", "--seed", seed});
    succeed(folder, {"convert", "m.json", "--output", "copy.json"});
    succeed(folder, {"evaluate", "m.json", "--output", "scores.csv"});
    succeed(folder, {"predict", "m.json", "--input", "x.npy", "--output", "y.npy"});
  }
  folder.write("mine.csv", "mine");
  folder.write("mine.npy", content_of(folder / "x.npy"));
  const std::string test_set = content_of(folder / "test.npz");
  refusal({"convert", "m.json", "--output", "net.json"});
  refusal({"convert", "m.json", "--weights", "copy.safetensors", "--output", "copy.json"});
  refusal({"evaluate", "m.json", "--output", "mine.csv"});
  refusal({"predict", "m.json", "--input", "x.npy", "--output", "mine.npy"});
  refusal({"predict", "m.json", "--input", "x.npy", "--output", "test.npz"});
  refusal({"localize", "--logfile", "test.npz"});
  EXPECT_EQ(content_of(folder / "net.safetensors"), "mine");
  EXPECT_EQ(content_of(folder / "mine.csv"), "mine");
  EXPECT_EQ(content_of(folder / "mine.npy"), content_of(folder / "x.npy"));
  EXPECT_EQ(content_of(folder / "test.npz"), test_set);

  refusal({"predict", "m.json", "--input", "nosuch.npy", "--output", "y.npy"});
  EXPECT_FALSE(exists(folder / "y.npy"));
}

TEST_F(OwnFiles, AModelOfOursThatTheProjectNowReadsIsKept) {
  succeed(folder, {"train", "--save", "m.json"});
  succeed(folder, {"convert", "m.json", "--output", "other.json"});
  write_project(R"({"model": "m.json"})");
  EXPECT_THAT(refusal({"train", "--save", "m.json"}), HasSubstr("is also read"));
  EXPECT_THAT(refusal({"convert", "other.json", "--output", "m.json"}), HasSubstr("is also read"));
  EXPECT_THAT(refusal({"predict", "other.json", "--input", "x.npy", "--output", "m.safetensors"}),
              HasSubstr("is also read"));
  refusal({"evaluate", "m.json", "--output", "other.json"});
  EXPECT_TRUE(exists(folder / "other.json"));
}

TEST_F(OwnFiles, FailuresThatTheProjectNowReadsAreKept) {
  Json project = write_tinted_images(folder);
  project["generation"] = {{"evaluations", 900}, {"cells", 8}, {"archive", 8}};
  folder.write("deepassay.yaml", project.dump());
  const Path first = succeed(folder, {"generate"})["failures_file"].get<std::string>();
  const std::string kept = content_of(first);
  project["data"]["hard"] = first.string();
  folder.write("deepassay.yaml", project.dump());
  const Json again = succeed(folder, {"generate", "--seed", "1"});
  EXPECT_THAT(again["failures_file"].get<std::string>(), HasSubstr("generation-again/"));
  EXPECT_THAT(again["table_file"].get<std::string>(), HasSubstr("generation-again/"));
  EXPECT_EQ(content_of(first), kept);
}

TEST_F(OwnFiles, ABaselineInTheOutputFolderOutlivesABrokenProjectFile) {
  succeed(folder, short_run);
  const std::string baseline = content_of(out / "baseline.json");
  folder.write("deepassay.yaml", "gates: {baseline: deepassay-out/baseline.json");
  refusal(short_run);
  write_project(R"({"gates": {"baseline": "deepassay-out/baseline.json"}})");
  succeed(folder, short_run + Names{"--instances", "5"});
  EXPECT_EQ(content_of(out / "baseline.json"), baseline);

  write_project(R"({"gates": {"baseline": "deepassay-out/mutation.json"}})");
  EXPECT_THAT(refusal({"mutate"}), HasSubstr("mutation.json: is also read"));
  EXPECT_TRUE(exists(out / "mutation.json"));
  EXPECT_THAT(refusal({"compare", "deepassay-out/baseline.json"}), HasSubstr("has not finished"));
}

TEST_F(OwnFiles, AFolderWithoutItsRecordIsTakenOver) {
  const std::vector<Names> commands{
      {"run", "--only", "mutate,map,localize"}, {"mutate", "--metric-files"}, {"train"}};
  for (const Names& words : commands) succeed(folder, words + Names{"--out", "old"});
  fs::remove_all(folder / "old/.deepassay-files");
  std::ofstream(folder / "old/summary.md", std::ios::app) << "my remark\n";
  for (const Names& words : commands) succeed(folder, words + Names{"--out", "old", "--seed", "1"});
  EXPECT_FALSE(exists(folder / "old/localization-again"));
  EXPECT_THAT(content_of(folder / "old/.deepassay-files/adopted/summary.md"),
              HasSubstr("my remark"));

  // A copy that is kept as a baseline comes without the files that would vouch for it.
  for (const char* name : {"baseline.json", "mutation.json"}) {
    fs::copy_file(folder / "old" / name, folder / name);
    EXPECT_THAT(refusal({"run", "--out", "."}), HasSubstr(name));
    fs::remove(folder / name);
  }
}

TEST_F(OwnFiles, CommandsShareAFolderAtOnce) {
  succeed(folder, short_run);
  const RunningProgram first(folder, short_run + Names{"--seed", "1"});
  const RunningProgram second(folder, short_run + Names{"--seed", "2"});
  const RunningProgram third(folder, {"mutate", "--seed", "3"});
  for (const RunningProgram* program : {&first, &second, &third}) {
    const Finished run = program->wait();
    EXPECT_EQ(run.status, 0) << run.err;
  }
  succeed(folder, short_run);
}

TEST_F(OwnFiles, AStoreLeavesTheOtherFilesOfItsFolder) {
  folder.write("store.json", R"({"shop": "mine"})");
  EXPECT_THAT(refusal({"train", "--store", "."}), HasSubstr("store.json"));
  refusal({"store", "prune", "--store", "."});
  EXPECT_THAT(content_of(folder / "store.json"), HasSubstr("mine"));
  fs::remove(folder / "store.json");
  const Names names{"partial/writable", "partial/film.partial"};
  for (const std::string& name : names) {
    fs::last_write_time(folder.write(name, "mine"),
                        fs::file_time_type::clock::now() - std::chrono::hours(100));
  }
  succeed(folder, {"train", "--store", "."});
  succeed(folder, {"store", "prune", "--older-than", "1s", "--store", "."});
  for (const std::string& name : names) EXPECT_EQ(content_of(folder / name), "mine");
}

TEST_F(OwnFiles, AStudyKeepsWhatIsInItsRunFolders) {
  const auto write_study = [&](const std::string& instances) {
    folder.write("study.yaml",
                 "parts: {one: {project: deepassay.yaml, measure: {m: mean.metric}, "
                 "command: [train, --instances, " +
                     instances + "]}}");
  };
  write_study("1");
  folder.write("runs/one/log.txt", "mine");
  EXPECT_THAT(refusal({"study", "study.yaml", "--out", "."}), HasSubstr("no study wrote"));
  EXPECT_EQ(content_of(folder / "runs/one/log.txt"), "mine");

  succeed(folder, {"study", "study.yaml"});
  folder.write("deepassay-out/study/runs/one/remark.mine", "mine");
  fs::remove(out / "study/runs/one/status");
  write_study("2");
  succeed(folder, {"study", "study.yaml"});
  EXPECT_EQ(files_ending(out, ".mine").size(), 1U);

  folder.write("study.yaml", "parts: {");
  refusal({"study", "study.yaml"});
  EXPECT_FALSE(exists(out / "study/study.html"));
}

TEST_F(OwnFiles, AnExportDoesNotReplaceTheToolsOwnResults) {
  const Path theirs = folder.write(
      "results/deepassay/change_label/k_score/test/mutant_score_mutated0_5.csv", "1,0.5,0.9\r\n");
  EXPECT_THAT(refusal({"dissertation", "export", "--out", "."}), HasSubstr("mutated0_5.csv"));
  EXPECT_TRUE(exists(theirs));
  EXPECT_FALSE(has_trained());
}

TEST_F(OwnFiles, AfterAnEarlyFailureNoEarlierResultIsLeft) {
  const std::vector<Names> mistakes{{"--jobs", "0"}, {"--nosuch"}, {"-p", "nosuch.yaml"}};
  for (const Names& mistake : mistakes) {
    succeed(folder, short_run);
    fs::copy_file(out / "baseline.json", folder / "base.json", fs::copy_options::skip_existing);
    refusal(Names{"run"} + mistake);
    EXPECT_THAT(visible_files(), ElementsAre("deepassay-run-unfinished.txt"));
    EXPECT_THAT(refusal({"report"}), HasSubstr("has not finished"));
    EXPECT_THAT(refusal({"compare", "base.json"}), HasSubstr("has not finished"));
  }
  succeed(folder, short_run);
  EXPECT_THAT(visible_files(), testing::Each(Not(HasSubstr("unfinished"))));
}

TEST_F(OwnFiles, EveryCommandSetsItsOwnResultAside) {
  const std::map<std::string, Names> commands{
      {"training.json", {"train"}},
      {"map.html", {"map"}},
      {"localization.html", {"localize"}},
      {"mutation.json", {"mutate", "--metric-files"}},
      {"stats-kill.json", {"stats", "kill", "deepassay-out/metrics"}}};
  for (const auto& [file, words] : commands) {
    succeed(folder, words);
    refusal(words + Names{"--seed", "-1"});
    EXPECT_FALSE(exists(out / file)) << file;
    succeed(folder, words);
  }
  refusal({"localize", "-Load", "perhaps"});
  EXPECT_FALSE(exists(out / "localization.json"));
  succeed(folder, {"mutate", "--dry-run"});
  EXPECT_TRUE(exists(out / "mutation.json"));
}

TEST_F(OwnFiles, AfterAKillReportDoesNotShowAnOlderRun) {
  succeed(folder, short_run);
  write_project(R"({"training": {"epochs": 100000}})");
  const RunningProgram killed(folder, {"mutate"});
  for (int i = 0; i < 20'000 && exists(out / "report.html"); ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  killed.send(SIGKILL);
  EXPECT_EQ(killed.wait().status, -SIGKILL);
  EXPECT_THAT(refusal({"report"}), HasSubstr("has not finished"));
  EXPECT_THAT(refusal({"compare", "deepassay-out/baseline.json"}), HasSubstr("has not finished"));
  EXPECT_EQ(succeed(folder, {"report", "deepassay-out/run.json"})["kind"], "run");
}

TEST_F(OwnFiles, ARunEndsIfItsDataChangeButNotIfTheyAreOnlyTouched) {
  const auto run_while = [&](const std::string& test_set) {
    fs::remove_all(out);
    // The run cannot save its first step's result while we hold this.
    auto lock = std::make_unique<FileLock>(out / ".deepassay-files/lock");
    const RunningProgram program(folder, short_run);
    program.wait_for_error("== map");
    folder.write("test.npz", test_set);
    lock.reset();
    return program.wait();
  };
  EXPECT_EQ(run_while(content_of(folder / "test.npz")).status, 0);
  const Finished changed = run_while(content_of(folder / "train.npz"));
  EXPECT_EQ(changed.status, 3);
  EXPECT_THAT(changed.err, HasSubstr("test.npz: was changed while in use"));
  EXPECT_FALSE(exists(out / "run.json") || exists(out / "baseline.json"));
}

}  // namespace deepassay
