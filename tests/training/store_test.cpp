#include "support/subjects.hpp"
#include "training/runners/local_runner.hpp"

namespace deepassay {
namespace {

class Stored : public testing::Test {
 protected:
  struct Run {
    std::size_t trained;
    std::size_t damaged;
    /// Each instance's losses on the test set.
    std::vector<std::vector<float>> losses;
  };

  /// Two originals and two other instances.
  Run run(const Json& changes = Json::object(), KeepWeights keep = KeepWeights::all) const {
    const Subject subject = load_blobs(folder, changes).subject;
    std::vector<Job> jobs = original_jobs(subject, 2);
    for (const Job& job : replicate_jobs({jobs[0].variant, Stream(9)}, 2)) jobs.push_back(job);
    Store store(folder / "store");
    LocalRunner runner(store, {.workers = 2, .keep_weights = keep});
    std::vector<std::vector<float>> losses(jobs.size());
    runner.run(subject, jobs, "", [&](std::size_t index, const Instance& instance) {
      if (!instance.outcomes.empty()) losses[index] = instance.outcomes[Subject::test_index].losses;
    });
    EXPECT_EQ(runner.counts().trained + runner.counts().reused, jobs.size());
    return {runner.counts().trained, store.damaged_entries(), losses};
  }

  std::vector<Path> entries(const std::string& kind) const {
    return files_ending(folder / "store", kind);
  }

  Scratch folder;
};

Json with_new_set() { return {{"data", {{"more", {{"path", "test.npz"}, {"y", "flag"}}}}}}; }

}  // namespace

TEST_F(Stored, NothingIsTrainedTwice) {
  const Run first = run();
  EXPECT_EQ(first.trained, 4U);
  EXPECT_NE(first.losses[0], first.losses[1]);
  for (const Json& changes :
       {Json::object(), with_new_set(), Json{{"metric", "macro_f1"}}, Json{{"metric", "auc"}}}) {
    const Run again = run(changes);
    EXPECT_EQ(again.trained, 0U) << changes;
    EXPECT_EQ(again.losses, first.losses);
  }
  EXPECT_EQ(run({{"seed", 1}}).trained, 2U) << "only the originals' stream comes from the seed";
}

TEST_F(Stored, OnlyInstancesWithoutWeightsAreRetrainedForANewSet) {
  run(Json::object(), KeepWeights::originals);
  EXPECT_EQ(entries(".weights").size(), 2U);
  EXPECT_EQ(run({{"metric", "loss"}}, KeepWeights::originals).trained, 0U);
  EXPECT_EQ(run(with_new_set(), KeepWeights::none).trained, 2U);
  EXPECT_EQ(entries(".weights").size(), 2U);
}

TEST_F(Stored, DamagedEntriesAreNoticedAndRedone) {
  const Run first = run();
  const auto expect_repair = [&](std::size_t trained, std::size_t damaged) {
    const Run repaired = run();
    EXPECT_EQ(repaired.trained, trained);
    EXPECT_EQ(repaired.damaged, damaged);
    EXPECT_EQ(repaired.losses, first.losses);
    EXPECT_EQ(run().damaged, 0U);
  };
  write_atomically(entries(".instance")[0], "");
  expect_repair(1, 1);
  write_atomically(entries(".outcomes")[0], content_of(entries(".outcomes")[3]));
  expect_repair(0, 1);
  for (const Path& path : {entries(".outcomes")[0], entries(".weights")[0]}) {
    write_atomically(path, content_of(path).substr(0, 200));
  }
  expect_repair(1, 2);
}

TEST_F(Stored, DivergenceIsAnOutcomeThatIsKept) {
  Json changes = regression_changes();
  changes["training"] = {{"optimizer", "sgd"}, {"learning_rate", 1e9}};
  EXPECT_TRUE(run(changes).losses[0].empty());
  EXPECT_EQ(run(changes).trained, 0U);
}

TEST_F(Stored, ACrashIsReportedAndNotKept) {
  const Subject subject = load_blobs(folder).subject;
  Store store(folder / "store");
  const Job job{
      std::make_shared<Variant>(Variant::of(subject, {SetRecipeField{"/loss/name", "absent"}}))};
  Instance found;
  LocalRunner(store, {}).run(subject, {&job, 1}, "",
                             [&](std::size_t, Instance instance) { found = std::move(instance); });
  EXPECT_EQ(found.status, Instance::Status::crashed);
  EXPECT_THAT(found.reason, HasSubstr("absent"));
  EXPECT_TRUE(entries(".instance").empty());
}

TEST_F(Stored, ANewerStoreIsRefused) {
  folder.write("store/store.json", R"({"format_version": 2})");
  EXPECT_THAT(input_error([&] { run(); }), HasSubstr("a newer deepassay"));
}

TEST_F(Stored, KeysStayAsUsersStoresHoldThem) {
  folder.write("t.csv", "a,b,y\n1,2,0\n3,4,1\n");
  const Json set{{"path", "t.csv"}, {"label", "y"}};
  const Subject subject = load_blobs(folder, {{"data", {{"train", set}, {"test", set}}}}).subject;
  EXPECT_EQ(original_jobs(subject, 1)[0].key({}), "a38d5af0ef1eb8e5104441962b42a35a")
      << "only a new numerics_version may change this";
}

TEST(Entry, AnyChangedByteIsNoticed) {
  const std::string bytes =
      encode_entry({{{"a", 1}}, {{"w", Array({2}, std::vector<float>{1, 2})}}}, "name");
  EXPECT_THAT(decode_entry(bytes, "name").value_or(Entry{}).arrays.at("w").to_floats(),
              ElementsAre(1, 2));
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    ++changed[at];
    EXPECT_FALSE(decode_entry(changed, "name")) << at;
    EXPECT_FALSE(decode_entry(bytes.substr(0, at), "name")) << at;
  }
}

}  // namespace deepassay
