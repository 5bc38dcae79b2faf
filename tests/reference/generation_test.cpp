// Against DeepAtash's own features, on outlines from potrace that librsvg filled.
#include <sstream>

#include "formats/csv_records.hpp"
#include "methods/generation/grid.hpp"
#include "methods/generation/images/outline.hpp"
#include "methods/generation/text/passage.hpp"
#include "reference/shared.hpp"
#include "stats/describe.hpp"

namespace deepassay::generation {
namespace {

using Row = std::map<std::string, std::string>;

class DeepAtash : public Shared {
 protected:
  static std::vector<Row> rows_of(const std::string& name) {
    const std::string file = content_of(shared("reference/generation/" + name));
    CsvRecords records(file, '\t');
    records.next();
    const Names header(records.cells().begin(), records.cells().end());
    std::vector<Row> rows;
    while (records.next()) {
      Row& row = rows.emplace_back();
      for (std::size_t i = 0; i < header.size(); ++i) row[header[i]] = records.cells().at(i);
    }
    return rows;
  }
};

Bitmap bitmap_of(const std::string& hex) {
  Bitmap bitmap{28, 28};
  for (std::size_t i = 0; i < hex.size(); i += 2)
    bitmap.pixels.push_back(static_cast<std::uint8_t>(std::stoi(hex.substr(i, 2), nullptr, 16)));
  return bitmap;
}

Drawing drawing_of(const std::string& path) {
  std::istringstream in(path);
  const auto vertex = [&] {
    double x = 0;
    double y = 0;
    char comma = 0;
    in >> x >> comma >> y;
    return Vertex(x, y);
  };
  Drawing drawing;
  for (char command = 0; in >> command && command != 'Z';) {
    const Vertex first = vertex();
    if (command == 'M') drawing.push_back({first});
    if (command == 'L') drawing.back().segments.push_back({first});
    if (command != 'C') continue;
    const Vertex second = vertex();
    drawing.back().segments.push_back({vertex(), true, first, second});
  }
  return drawing;
}

double between(const Bitmap& left, const Bitmap& right) {
  double sum = 0;
  for (std::size_t i = 0; i < left.pixels.size(); ++i)
    sum += std::pow((left.pixels[i] - right.pixels[i]) / 255.0, 2);
  return std::sqrt(sum);
}

void expect_feature(const Row& row, const std::string& name, double measure, double low,
                    double high) {
  const FeatureGrid grid{{Scale{low, high, 25, true, true}, Scale{}}};
  EXPECT_EQ(grid.values_of({measure, 0})[0], std::stod(row.at(name))) << name;
  EXPECT_EQ(grid.cell_of({measure, 0}).value_or(MapCell{-1, 0})[0],
            std::stoi(row.at("cell_" + name)))
      << name;
  if (!row.contains(name + "_real")) return;
  EXPECT_NEAR(measure, std::stod(row.at(name + "_real")), 1e-6) << name;
}

}  // namespace

TEST_F(DeepAtash, FeaturesAndCellsAreMatched) {
  std::vector<Row> rows = rows_of("digits.tsv");
  std::ranges::copy(rows_of("mutants.tsv"), std::back_inserter(rows));
  ASSERT_EQ(rows.size(), 120U);
  for (const Row& row : rows) {
    SCOPED_TRACE(row.at("test_index"));
    const Bitmap raster = bitmap_of(row.at("raster_hex"));
    expect_feature(row, "luminosity", luminosity(raster), 2, 204);
    expect_feature(row, "orientation", orientation(raster), -169, 175);
    expect_feature(row, "moves", moves(drawing_of(row.at("path"))), 0, 33);
    if (!row.contains("raw_hex")) continue;
    EXPECT_EQ(luminosity(bitmap_of(row.at("raw_hex"))), std::stod(row.at("raw_luminosity")));
    EXPECT_EQ(std::trunc(orientation(bitmap_of(row.at("raw_hex")))),
              std::stod(row.at("raw_orientation")));
  }
}

TEST_F(DeepAtash, OurFillIsCloseToCairosAndOurTracerToTheOriginal) {
  std::vector<double> ours;
  std::vector<double> theirs;
  std::vector<double> segments;
  for (const Row& row : rows_of("digits.tsv")) {
    const Bitmap raster = bitmap_of(row.at("raster_hex"));
    EXPECT_LT(between(fill(drawing_of(row.at("path")), 28, 28), raster), 0.3)
        << row.at("test_index");
    const Bitmap raw = bitmap_of(row.at("raw_hex"));
    const Drawing traced = trace(raw);
    ours.push_back(between(fill(traced, 28, 28), raw));
    theirs.push_back(between(raster, raw));
    if (row.at("label") == "5" && traced.size() == 1)
      segments.push_back(static_cast<double>(traced[0].segments.size()));
  }
  EXPECT_LT(stats::mean(ours), stats::mean(theirs));
  EXPECT_THAT(stats::quantile(segments, 0.5), testing::AllOf(testing::Ge(9), testing::Le(15)));
}

}  // namespace deepassay::generation
