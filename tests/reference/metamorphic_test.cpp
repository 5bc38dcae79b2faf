// Against the logs of Dwarakanath et al.
#include <cmath>

#include "formats/csv_records.hpp"
#include "methods/metamorphic/checks/standardization.hpp"
#include "methods/metamorphic/curve_file.hpp"
#include "reference/shared.hpp"

namespace deepassay::metamorphic {
namespace {

using testing::UnorderedElementsAre;
using LogRow = std::map<std::string, std::string>;

class VerifyMl : public Shared {
 protected:
  static Path series() { return shared("reference/metamorphic/series.csv"); }

  static std::vector<LogRow> rows_of(const std::string& name) {
    const std::string file = content_of(shared("reference/metamorphic/" + name));
    CsvRecords records(file, ',');
    records.next();
    const Names header(records.cells().begin(), records.cells().end());
    std::vector<LogRow> rows;
    while (records.next()) {
      LogRow& row = rows.emplace_back();
      for (std::size_t i = 0; i < header.size(); ++i) row[header[i]] = records.cells().at(i);
    }
    return rows;
  }
};

void expect_close(const Json& ours, const std::string& printed, double relative) {
  const double expected = std::stod(printed);
  if (std::isfinite(expected)) {
    EXPECT_NEAR(number_from(ours), expected, (relative * expected) + 1e-6);
  } else {
    EXPECT_EQ(ours, "inf");
  }
}

}  // namespace

TEST_F(VerifyMl, SigmaMaxAndItsVerdicts) {
  const Json result = result_json(judge_curve_file(series(), {}));
  std::map<std::string, Json> checks;
  for (const Json& check : result["checks"]) checks[check["name"]] = check;
  const std::vector<LogRow> rows = rows_of("sigma_max.csv");
  ASSERT_EQ(checks.size(), rows.size());
  std::map<std::string, Names> killed;
  for (LogRow row : rows) {
    const Json& check = checks.at(fmt::format("{}/{}/{}/{}", row["architecture"], row["dataset"],
                                              row["program"], row["relation"]));
    SCOPED_TRACE(check["name"].dump());
    expect_close(check["sigma_max"], row["sigma_max"], 1e-6);
    expect_close(check["sigma_late"], row["sigma_late"], 1e-4);
    EXPECT_EQ(check["at_step"], std::stod(row["at_step"]));
    if (check["verdict"] == "fail") killed[row["relation"]].push_back(row["program"]);
  }
  EXPECT_THAT(killed["MR-1"], UnorderedElementsAre("c43", "c44", "c49", "c221"));
  EXPECT_THAT(killed["MR-2"], UnorderedElementsAre("c29", "c31", "c32", "c43", "c44", "c49"));
}

TEST_F(VerifyMl, AgainstTheTrustedVersion) {
  const std::string prefix = "resnet32/cifar10/";
  std::map<std::string, CurveFamily> families;
  for (const CurveFamily& family : read_curves(series())) {
    if (family.relation == "MR-1" && family.program.starts_with(prefix))
      families[family.program.substr(prefix.size())] = family;
  }
  Names flagged;
  for (const auto& [name, family] : families) {
    const auto spread = judge_curves(family, &families.at("original"), {}, 0.01).evidence.spread;
    if (spread && spread->trusted && spread->trusted->fails) flagged.push_back(name);
  }
  EXPECT_THAT(flagged,
              UnorderedElementsAre("c9", "c29", "c43", "c44", "c45", "c49", "c221", "c116"));
}

TEST_F(VerifyMl, NormalisingAndScaling) {
  std::map<std::string, double> sources;
  std::map<std::string, std::set<std::string>> flagged;
  for (LogRow row : rows_of("inference.csv")) {
    const double loss = std::stod(row["loss"]);
    if (row["variant"] == "source") sources[row["program"]] = loss;
    if (!row["variant"].ends_with("_bytes") && has_moved(sources.at(row["program"]), loss))
      flagged[row["relation"]].insert(row["program"]);
  }
  EXPECT_THAT(flagged["MR-3"], ElementsAre("c50"));
  EXPECT_THAT(flagged["MR-4"], ElementsAre("c49", "c50"));
}

}  // namespace deepassay::metamorphic
