#include "methods/metamorphic/changes.hpp"

#include "formats/yaml.hpp"
#include "support/files.hpp"

namespace deepassay::metamorphic {
namespace {

/// Of a grey image of 3 x 3.
std::vector<float> changed(const std::string& yaml) {
  std::vector<float> sample{10, 20, 30, 40, 50, 60, 70, 80, 250};
  const SampleSpace space{DType::u8,
                          {3, 3},
                          std::vector<float>(9, 0),
                          std::vector<float>(9, 255),
                          std::vector<bool>(9, true),
                          std::vector<bool>(9, false),
                          Picture{3, 3}};
  Draft draft{std::move(sample), Random(Stream(0))};
  read_changes(parse_yaml("change: " + yaml, "test").at("change"), space)({&draft, 1});
  return draft.sample;
}

}  // namespace

// As numpy.fliplr, flipud and rot90, and scipy.ndimage.shift with mode="nearest".
TEST(Changes, MoveAnImageAsNumpyDoes) {
  EXPECT_THAT(changed("flip_horizontal"), ElementsAre(30, 20, 10, 60, 50, 40, 250, 80, 70));
  EXPECT_THAT(changed("flip_vertical"), ElementsAre(70, 80, 250, 40, 50, 60, 10, 20, 30));
  EXPECT_THAT(changed("{rotate: 90}"), ElementsAre(30, 60, 250, 20, 50, 80, 10, 40, 70));
  EXPECT_THAT(changed("{shift: [1, -1]}"), ElementsAre(20, 30, 30, 20, 30, 30, 50, 60, 60));
  EXPECT_EQ(changed("[flip_horizontal, flip_vertical]"), changed("{rotate: 180}"));
}

TEST(Changes, StayStorable) {
  EXPECT_THAT(changed("{brightness: 0.2}"), ElementsAre(61, 71, 81, 91, 101, 111, 121, 131, 255));
  EXPECT_THAT(changed("{multiply: {0: 0.26}}"), ElementsAre(3, 20, 30, 40, 50, 60, 70, 80, 250));
  EXPECT_THAT(input_error([] { changed("flip_horizontally"); }), HasSubstr("flip_horizontal'"));
  EXPECT_THAT(input_error([] { changed("{shift: 2}"); }), HasSubstr("[DOWN, RIGHT]"));
}

}  // namespace deepassay::metamorphic
