#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

std::map<Path, std::string> contents(const Path& folder) {
  std::map<Path, std::string> all;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(folder))
    all[file.path()] = file.is_regular_file() ? content_of(file.path()) : "";
  return all;
}

class StoreCare : public testing::Test {
 protected:
  /// Three instances of an earlier project, and two of the present one.
  void SetUp() override {
    load_blobs(folder, {{"training", {{"epochs", 2}}}});
    succeed(folder, {"train", "--instances", "3"});
    load_blobs(folder);
    succeed(folder, {"train", "--instances", "2"});
  }

  std::size_t count(const std::string& kind) const {
    return files_ending(folder / ".deepassay", kind).size();
  }

  Scratch folder;
};

}  // namespace

TEST_F(StoreCare, ListsAndPrunesBySubject) {
  const Json listed = succeed(folder, {"store", "list"});
  ASSERT_EQ(listed["subjects"].size(), 2U);
  EXPECT_EQ(listed["entries"], 5 * 4);
  const Path notes = folder.write(".deepassay/aa/" + std::string(32, 'a') + ".weights.bak", "mine");
  EXPECT_EQ(succeed(folder, {"store", "prune"})["entries_removed"], 0);
  EXPECT_EQ(succeed(folder, {"store", "prune", "--unused", "--dry-run"})["entries_removed"], 12);
  EXPECT_EQ(succeed(folder, {"store", "prune", "--unused", "--weights"})["entries_removed"], 3);
  EXPECT_EQ(succeed(folder, {"store", "prune", "--unused"})["entries_removed"], 9);
  EXPECT_EQ(count(".weights"), 2U);
  EXPECT_EQ(succeed(folder, {"train", "--instances", "2"})["instances_trained"], 0);
  EXPECT_TRUE(exists(notes));
}

TEST_F(StoreCare, PrunesByAge) {
  const std::string key = files_ending(folder / ".deepassay", ".weights")[0].stem();
  for (const auto& [path, content] : contents(folder / ".deepassay")) {
    if (path.filename().string().starts_with(key))
      last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(72));
  }
  EXPECT_THAT(run_program(folder, {"store", "prune", "--older-than", "2"}).err,
              HasSubstr("needs a unit"));
  EXPECT_EQ(succeed(folder, {"store", "prune", "--older-than", "4d"})["entries_removed"], 0);
  EXPECT_EQ(succeed(folder, {"store", "prune", "--older-than", "2d"})["entries_removed"], 4);
  EXPECT_EQ(count(".instance"), 4U);
}

TEST_F(StoreCare, AMergeLeavesOutDamageAndMendsIt) {
  EXPECT_EQ(succeed(folder, {"store", "merge", ".deepassay", "--store", "copy"})["entries_copied"],
            20);
  write_atomically(files_ending(folder / "copy", ".outcomes")[0], "damaged");
  EXPECT_EQ(run_program(folder, {"store", "verify", "--store", "copy"}).status, 1);
  const Json third = succeed(folder, {"store", "merge", "copy", "--store", "third"});
  EXPECT_EQ(third["entries_copied"], 19);
  EXPECT_EQ(third["damaged"].size(), 1U);
  EXPECT_EQ(succeed(folder, {"store", "merge", ".deepassay", "--store", "copy"})["entries_copied"],
            1);
  succeed(folder, {"store", "verify", "--store", "copy"});
  EXPECT_THAT(run_program(folder, {"store", "merge", "missing"}).err, HasSubstr("is no store"));
}

TEST_F(StoreCare, ANewerStoreIsRefusedUntouched) {
  succeed(folder, {"train", "--store", "older"});
  folder.write(".deepassay/store.json", R"({"format_version": 2})");
  const auto stores = [&] {
    return std::pair(contents(folder / ".deepassay"), contents(folder / "older"));
  };
  const auto before = stores();
  for (const Names& words :
       std::vector<Names>{{"mutate"},
                          {"map", "--runner", "slurm"},
                          {"cancel"},
                          {"store", "list"},
                          {"store", "verify"},
                          {"store", "prune", "--weights"},
                          {"store", "merge", "older"},
                          {"store", "merge", ".deepassay", "--store", "older"}}) {
    const Finished run = run_program(folder, words);
    EXPECT_EQ(run.status, 2) << words[0];
    EXPECT_THAT(run.err, HasSubstr("a newer deepassay"));
  }
  EXPECT_EQ(stores(), before);
}

TEST(ClusterFlags, MistakesAreNamed) {
  const Scratch folder;
  load_blobs(folder);
  for (const auto& [words, cause] : std::vector<std::pair<Names, std::string>>{
           {{"mutate", "--runner", "slurm"}, "squeue is not on the PATH"},
           {{"mutate", "--detach"}, "needs --runner slurm"},
           {{"mutate", "--shard", "0/3"}, "K from 1 to N"},
           {{"mutate", "--shard", "2"}, "K from 1 to N"},
           {{"mutate", "--shard", "1/2", "--fail-under", "0.5"}, "excludes"},
           {{"store", "verify"}, "is no store"},
           {{"data", "fetch", "cifar"}, "did you mean 'cifar10'"}}) {
    const Finished run = run_program(folder, words);
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
}

// The files of version_1 must never be rewritten: users hold such files.
TEST(Version1, ItsStoreAndItsResultStillOpen) {
  const Scratch folder;
  fs::copy(source_folder() / "tests/cli/version_1", folder.path(), fs::copy_options::recursive);
  const Json stored = read_json(folder / "mutation.json");
  EXPECT_EQ(succeed(folder, {"store", "verify", "--store", "store"})["entries"], 24);
  EXPECT_EQ(succeed(folder, {"store", "list", "--store", "store"})["subjects"][0]["instances"], 6);
  EXPECT_EQ(succeed(folder, {"report", "mutation.json"}), stored);
  const Json again = succeed(folder, {"mutate", "--store", "store"});
  EXPECT_EQ(again["instances_trained"], 0);
  for (const char* field : {"/sets/test/k_score", "/sets/test/original/values",
                            "/mutants/0/sets/test/values", "/mutants/0/sets/train/values"})
    EXPECT_EQ(again.at(Json::json_pointer(field)), stored.at(Json::json_pointer(field)));
}

}  // namespace deepassay
