#include "formats/yaml.hpp"

#include "support/files.hpp"

namespace deepassay {
namespace {

std::string yaml_refusal(const std::string& text) {
  return input_error([&] { parse_yaml(text, "p.yaml").at("a").at("b").integer(1); });
}

}  // namespace

TEST(Yaml, ErrorsNameTheFileLineAndKey) {
  EXPECT_EQ(yaml_refusal("a:\n  b: 2\n"), "no error");
  EXPECT_EQ(yaml_refusal("\xEF\xBB\xBF---\r\na:\r\n  b: 0\r\n"),
            "p.yaml:3: a.b: must be at least 1, not 0");
  EXPECT_THAT(yaml_refusal("a:\n  b: 1,5\n"), HasSubstr("without commas"));
  EXPECT_THAT(yaml_refusal("a:\n  b: .nan\n"), HasSubstr("finite number"));
  EXPECT_THAT(yaml_refusal("a:\n  b: 1\n  b: 2\n"),
              HasSubstr("p.yaml:3: a.b: this key appears twice"));
  EXPECT_THAT(yaml_refusal("a:\n\tb: 1\n"), HasSubstr("line 2 is indented with a tab"));
  EXPECT_THAT(yaml_refusal("a:\n  b:\u00A01\n"), HasSubstr("line 2 has a no-break space"));
  EXPECT_THAT(yaml_refusal("a: [1\nb: 2\n"), HasSubstr("not valid YAML"));
  EXPECT_THAT(yaml_refusal("a: 1\n---\na: 2\n"), HasSubstr("second YAML document"));
  EXPECT_THAT(yaml_refusal(""), HasSubstr("'a' is missing"));
}

TEST(Yaml, LimitsStopBombs) {
  EXPECT_THAT(yaml_refusal(std::string(100'000, '[')), HasSubstr("nested deeper"));
  EXPECT_THAT(yaml_refusal("a: &loop [*loop]"), HasSubstr("nested deeper"));
  std::string laughs = "k0: &k0 [x, x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 10; ++i)
    laughs += fmt::format("k{0}: &k{0} [*k{1}, *k{1}, *k{1}, *k{1}, *k{1}, *k{1}]\n", i, i - 1);
  EXPECT_THAT(yaml_refusal(laughs), HasSubstr("once its aliases are expanded"));
}

TEST(Yaml, QuotedStringsReadBackUnchanged) {
  for (const std::string text :
       {"plain.npz", "a, b: [c] #d", "null", "'\"\\", "two\nlines", "-1", "*x", "é"}) {
    EXPECT_EQ(parse_yaml("a: {b: " + yaml_string(text) + "}", "").at("a").at("b").text(), text);
  }
}

}  // namespace deepassay
