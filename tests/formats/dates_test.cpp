#include "formats/dates.hpp"

#include "support/files.hpp"

namespace deepassay {
namespace {

std::vector<double> seconds_of(const std::vector<std::string_view>& cells) {
  return parse_dates(cells).value_or(DateColumn()).seconds;
}

}  // namespace

TEST(Dates, EveryUsualSpellingGivesTheSameTime) {
  // This is what `date -u -d '2024-03-19 14:30' +%s` prints.
  for (const std::string_view cell :
       {"2024-03-19 14:30", "2024-03-19T14:30:00.25+01:00", "19.3.2024 14:30",
        "19/03/2024 14:30:00", "3/19/2024 2:30 PM", "2024/3/19 14:30", "19-Mar-2024 14:30",
        "March 19, 2024 14:30"})
    EXPECT_THAT(seconds_of({cell}), ElementsAre(1710858600)) << cell;
}

TEST(Dates, AColumnMustSettleWhichNumberIsTheDay) {
  EXPECT_THAT(seconds_of({"02/01/1970"}), ElementsAre());
  EXPECT_THAT(seconds_of({"02/01/1970", "13/01/1970"}), ElementsAre(86400, 12 * 86400));
  EXPECT_THAT(seconds_of({"02/01/1970", "01/13/1970"}), ElementsAre(31 * 86400, 12 * 86400));
  EXPECT_THAT(seconds_of({"02.01.1970"}), ElementsAre(86400));
}

TEST(Dates, OtherWordsAreNone) {
  for (const std::string_view cell :
       {"2023-02-29", "1.2.3", "2024-03", "2024-03-19 late", "", "2024-03-19 25:00"})
    EXPECT_THAT(seconds_of({"2024-01-01", cell}), ElementsAre()) << cell;
}

}  // namespace deepassay
