#include "formats/table.hpp"

#include "formats/bytes.hpp"
#include "support/files.hpp"

namespace deepassay {
namespace {

EncodedTable read(const std::string& text, const ColumnChoice& choice = {{"-1"}},
                  const CsvOptions& options = {}) {
  const Csv csv(text, options);
  return read_table(csv, infer_schema(csv, choice));
}

std::string refusal(const std::string& text) {
  return input_error([&] { read(text); });
}

std::string as_utf16(const std::string& ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : ascii) bytes += {letter, '\0'};
  return bytes;
}

}  // namespace

TEST(Table, ReadsTheSameHoweverItWasSaved) {
  for (const std::string& text : Names{
           "a,b,y\n1.5,-2,0\n3,4000,1\n",
           "1.5,-2,0\n3,4e3,1",
           "\uFEFFa,b,y\r\n1.5,-2,0\r\n3,4000,1\r\n",
           "a,b,y\r1.5,-2,0\r3,4000,1\r",
           "a;b;y\n1,5;-2;0\n3;4000;1\n",
           "a\tb\ty\n1.5\t\u22122\t0\n+3\t4000\t1\n",
           "\"a\",\"b, \"\"c\"\"\",y\n\"1,5\", -2 ,0\n\"3\",4000,1\n",
           "sep=;\nMeasurements, 2024;;\n\n;;\na;b;y\n1.5;-2;0\n\n3;4000;1\n;;\n",
           ",a,b,y,\n,1.5,-2,0,\n,3,4000,1,\n",
           ",a,b,y\n0,1.5,-2,0\n1,3,4000,1\n",
           "# a b y\n1.5  -2 0\n  3 4000 1\n",
           as_utf16("a\tb\ty\r\n1.5\t-2\t0\r\n3\t4000\t1\r\n"),
       }) {
    SCOPED_TRACE(text);
    const EncodedTable table = read(text);
    EXPECT_THAT(table.features.to_floats(), ElementsAre(1.5, -2, 3, 4000));
    EXPECT_THAT(table.labels.to_floats(), ElementsAre(0, 1));
  }
}

TEST(Text, IsDecodedByItsByteOrderMarkOrRefused) {
  using namespace std::string_literals;
  EXPECT_EQ(decode_text(""), "");
  EXPECT_EQ(decode_text("\xFE\xFF\0\xE9\xD8\x3D\xDE\0"s), "\u00E9\U0001F600");
  EXPECT_EQ(decode_text("\xFF\xFE\xE9\0\x3D\xD8\0\xDE"s), "\u00E9\U0001F600");
  std::string long_text;
  for (int i = 0; i < 5000; ++i) long_text += "\u20AC\U0001F600\n";
  EXPECT_EQ(decode_text("\uFEFF" + long_text), long_text);
  EXPECT_EQ(decode_text(as_utf16(std::string(9000, 'a'))), std::string(9000, 'a'));

  const auto error = [](const std::string& bytes) {
    return input_error([&] { decode_text(bytes); });
  };
  EXPECT_THAT(error(long_text + "caf\xE9\n"), HasSubstr("line 5001 is not UTF-8"));
  EXPECT_THAT(error("a\n\xE2\x82"), HasSubstr("line 2 is not UTF-8"));
  EXPECT_THAT(error(as_utf16("a\nb").substr(2)), HasSubstr("line 1 is not UTF-8"));
  EXPECT_THAT(error(as_utf16("a\nb") + "c"), HasSubstr("UTF-16LE text is damaged"));
  EXPECT_THAT(error(as_utf16("a\nb") + "\x3D\xD8z\0"s), HasSubstr("UTF-16LE text is damaged"));
}

TEST(Table, RefusesWithThePlaceAndTheCause) {
  EXPECT_THAT(refusal("a,b,y\n1,2,0\n1,,1\n"),
              HasSubstr("line 3, column 'b': the value is missing"));
  EXPECT_THAT(refusal("a,b,y\n1,NaN,0\n1,2,1\n"),
              HasSubstr("line 2, column 'b': the value is missing or NaN"));
  EXPECT_THAT(refusal("a,b,y\n1,2,0\n1,1e99,1\n"),
              HasSubstr("'1e99' is not a plain finite number"));
  EXPECT_THAT(refusal("a,b,y\n1,two,0\n1,2,1\n"), HasSubstr("line 2, column 'b': 'two'"));
  EXPECT_THAT(refusal("a,b,y\n1,12%,0\n1,20%,1\n"), HasSubstr("'12%' is not a plain"));
  EXPECT_THAT(refusal("a,b,y\n1,2,0\n1,2,0\n1,2"), HasSubstr("line 4 has 2 values"));
  EXPECT_THAT(refusal("a,b,y\n1,2,0\n1,\"2,0\n"), HasSubstr("line 3: a quote is never closed"));
  EXPECT_THAT(refusal("a,b,y\n1,2,caf\xE9\n"), HasSubstr("line 2 is not UTF-8"));
  EXPECT_THAT(refusal("a,b,y\n1,2,cat\n1,2,Cat\n"), HasSubstr("different capitals"));
  EXPECT_THAT(refusal("red,1.5,\nred,2,0\nblue,3,1\n"),
              HasSubstr("line 1, column 2: the value is missing"));
  EXPECT_THAT(input_error([] { read("a,y\n1,2\n2,NaN\n", {.label = {"y"}, .categories = {"y"}}); }),
              HasSubstr("missing or NaN"));
  EXPECT_THAT(refusal("a,b,y\n"), HasSubstr("too few rows"));
}

TEST(Table, AsksWhereTheFileIsAmbiguous) {
  const std::string grouped = "a;y\n1,234;0\n12;1\n";
  EXPECT_THAT(refusal(grouped),
              HasSubstr("line 2: '1,234' may be a decimal or have its thousands grouped"));
  EXPECT_THAT(read(grouped, {{"y"}}, {.decimal_mark = ','}).features.to_floats(),
              ElementsAre(1.234F, 12));
  EXPECT_THAT(refusal("0,1,2\n5,6,1\n"), HasSubstr("may be column names or data"));
  EXPECT_THAT(refusal("1,2,3\n5,6,1\n"), HasSubstr("may be column names or data"));
  EXPECT_THAT(refusal("2023,2024,y\n5,6,1\n"), HasSubstr("may be column names or data"));
}

TEST(Table, WordsBecomeCategoriesAndClasses) {
  const EncodedTable table =
      read("userId,colour,size,grade,kind\n7,red,1.5,2,dog\n9,blue,2,1,cat\n",
           {.label = {"KIND"}, .ids = {"userId"}, .categories = {"grade"}});
  EXPECT_THAT(table.features.to_floats(), ElementsAre(7, 0, 1, 1.5, 0, 1, 9, 1, 0, 2, 1, 0));
  EXPECT_THAT(table.categorical, ElementsAre(true, true, true, false, true, true));
  EXPECT_THAT(table.labels.to_floats(), ElementsAre(1, 0));
}

TEST(Table, ATableWithoutAHeaderFollowsTheOrderOfTheTrainingFile) {
  const ColumnChoice choice{.label = {"-1"}, .one_hot = OneHotPlace::last};
  const TableSchema training =
      infer_schema(Csv("id,colour,size,y\n1,red,5,0\n2,blue,6,1\n", {}), choice);
  const Csv other("3,red,7,1\n", {.header = false});
  EXPECT_THAT(read_table(other, adopt_schema(other, choice, training)).features.to_floats(),
              ElementsAre(7, 0, 1));
}

TEST(Table, WarnsOfALoneSpelling) {
  std::string text = "colour,size\nred.,1\n";
  for (int row = 0; row < 10; ++row) text += "red,1\nblue,2\n";
  EXPECT_THAT(read(text).warnings, ElementsAre(HasSubstr("column 'colour' has 'red.' only once")));
}

TEST(Table, AColumnsNameIsNeverTakenForItsPlace) {
  const Csv train("0,1,u,v\n5,6,7,8\n", {.header = true});
  const TableSchema training = infer_schema(train, {{"u", "v"}});
  EXPECT_THAT(read_table(train, adopt_schema(train, {{"v", "u"}}, training)).labels.to_floats(),
              ElementsAre(7, 8));
  EXPECT_THAT(input_error([&] {
                adopt_schema(Csv("0,u,v\n5,7,8\n", {.header = true}), {{"u", "v"}}, training);
              }),
              HasSubstr("the column '1'"));
}

TEST(Table, AnotherSetFollowsTheTrainingTablesColumns) {
  const ColumnChoice choice{{"y"}};
  const TableSchema training = infer_schema(Csv("a,b,y\n1,red,cat\n2,blue,dog\n", {}), choice);
  const auto read_other = [&](const std::string& text) {
    const Csv csv(text, {.header = true});
    return read_table(csv, adopt_schema(csv, choice, training));
  };
  const EncodedTable table = read_other("y,b,a\ndog,red,5\ndog,green,6\n");
  EXPECT_THAT(table.features.to_floats(), ElementsAre(5, 0, 1, 6, 0, 0));
  EXPECT_THAT(table.labels.to_floats(), ElementsAre(1, 1));
  EXPECT_THAT(table.warnings, ElementsAre(HasSubstr("'green' is not in the training set")));
  EXPECT_THAT(input_error([&] { read_other("a,b,y\n1,red,dgo\n"); }),
              HasSubstr("the training set lacks this label"));
  EXPECT_THAT(input_error([&] { read_other("a,size,y\n1,red,dog\n"); }),
              HasSubstr("lacks or leaves out the column 'b'"));
}

}  // namespace deepassay
