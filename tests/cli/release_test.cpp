#include "support/program.hpp"

namespace deepassay {

// Release 69b806e made these files from a PyTorch script. They must never be rewritten.
TEST(Version1, ACapturedProjectItsBaselineAndItsReportStillOpen) {
  const Scratch folder;
  copy(source_folder() / "tests/cli/version_1_capture", folder.path(),
       std::filesystem::copy_options::recursive);
  const Json stored = read_json(folder / "run.json");
  EXPECT_EQ(succeed(folder, {"report", "run.json"}), stored);
  EXPECT_EQ(succeed(folder, {"compare", "baseline.json", "run.json"})["verdict"], "pass");

  const Json again = succeed(folder, {"run", "--only", "mutate,map", "--store", "store"});
  EXPECT_EQ(again["verdict"], "pass");
  EXPECT_EQ(again["instances_trained"], 0);
  EXPECT_EQ(again["subject"]["model_file"], "model.json");
  const Json::json_pointer values("/results/mutation/mutants/0/sets/test/values");
  EXPECT_EQ(again.at(values), stored.at(values));
  EXPECT_THAT(to_text(again["gates"]), HasSubstr("baseline_k_score"));
}

TEST(Version1, AModelFileThatLostItsScheduleIsNotRetrainedAsIfWhole) {
  const Scratch folder;
  copy(source_folder() / "tests/cli/version_1_capture", folder.path(),
       std::filesystem::copy_options::recursive);
  Json model = read_json(folder / "deepassay-captured/model.json");
  model["notes"] = Names{"retraining keeps the first rate of its schedule 'CosineDecay'"};
  folder.write("deepassay-captured/model.json", to_text(model));
  succeed(folder, {"map"});
  const Finished refused = run_program(folder, {"train"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("leave_out: [unsaved_1]"));
}

}  // namespace deepassay
