#include "report/tested.hpp"

#include "report/overview.hpp"
#include "report/terminal.hpp"
#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay::report {

TEST(Tested, TheFindingsSayWhichNetworkWasRetrained) {
  const Scratch folder;
  load_blobs(folder, Json::parse(R"({"mutation": {"operators": {"change_label": [95]}}})"));
  Json run = succeed(folder, {"run", "--only", "mutate"});
  const std::string sentence = "The retrained network has no dropout.";
  run["subject"]["retrained_as"] = Names{sentence};
  run["results"]["mutation"]["subject"] = run["subject"];
  EXPECT_THAT(ranked_findings(run).dump(), HasSubstr(sentence));
  EXPECT_THAT(tested_sentences(run), testing::Contains(sentence));
  EXPECT_THAT(mutation_text(run["results"]["mutation"]), HasSubstr(sentence));
}

}  // namespace deepassay::report
