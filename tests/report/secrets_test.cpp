#include "report/secrets.hpp"

#include "formats/yaml.hpp"
#include "support/files.hpp"

namespace deepassay::report {

TEST(Secrets, NoSpellingOfAValueStaysInTheProjectText) {
  for (const char* text : {
           "program: {script: a.py, environment: {KEY: made-up-key}}",
           "program:\n  script: a.py\n  environment:\n    KEY: 'made-up-key'  # was made-up-old\n",
           "program:\n  script: a.py\n  \"environment\":\n    ? KEY\n    : \"made-\\x75p-key\"\n",
           "program:\n  script: a.py\n  environment:\n    KEY: |\n      made-up\n      made-key\n",
           "program: {script: a.py, args: [--key, &k made-up-key], environment: {KEY: *k}}",
           "slurm: &e {KEY: made-up-key}\nprogram: {script: a.py, environment: *e}",
           "program: {script: a.py, args: [--key=made-up-key], environment: {KEY: made-up-key}}",
           R"({"program": {"script": "a.py", "environment": {"KEY": "made"}}})",
       }) {
    const std::string shown = shown_project_text(text);
    EXPECT_THAT(shown, Not(HasSubstr("made"))) << text;
    const Setting program = parse_yaml(shown, "shown").at("program");
    EXPECT_EQ(program.at("script").text(), "a.py");
    EXPECT_EQ(program.at("environment").at("KEY").text(), "(hidden)");
  }
  EXPECT_THAT(shown_project_text("program: {script: a.py}\n#  environment: {KEY: made-up-key}\n"),
              Not(HasSubstr("made")));
}

TEST(Secrets, OtherTextStays) {
  const std::string plain = "model: m.keras  # the best one\n";
  EXPECT_EQ(shown_project_text(plain), plain);
  EXPECT_THAT(shown_project_text("program: {script: a.py, environment: {GPU: 1}}\nseed: 1"),
              HasSubstr("seed: 1"));
}

TEST(Secrets, AreHiddenInSentencesAlone) {
  Json result = Json::parse(R"({"subject": {"metric": "accuracy"},
    "warnings": ["it writes to /data/made-up/a"], "steps": [{"reason": "no /data/made-up"}]})");
  hide_environment({{"DIR", "/data/made-up"}, {"METRIC", "accuracy"}}, result);
  EXPECT_THAT(result.dump(), Not(HasSubstr("made-up")));
  EXPECT_EQ(result["subject"]["metric"], "accuracy");
}

}  // namespace deepassay::report
