#include <fmt/format.h>

#include "support/program.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

// Learns the commonest class for each largest column. Some numbers of epochs make it misbehave.
constexpr std::string_view in_shell = R"sh(
PATH=/usr/bin:/bin
field() { sed -n "s/.*\"$1\": \"\{0,1\}\([^\",]*\).*/\1/p" "$DEEPASSAY_JOB"; }
inputs() { sed -n 's/ *"\(.*x0.csv\)".*/\1/p' "$DEEPASSAY_JOB"; }
case $(field epochs) in
  1) echo "out of patience"; exit 7 ;;
  2) sleep 600 ;;
  3) echo '{"status": "not_applicable", "reason": "it ignores that"}' > "$(field result)"; exit ;;
  4) for file in $(field predictions); do echo 0 > "$file"; done; exit ;;
esac
largest='{ m = 1; for (i = 2; i <= NF; i++) if ($i > $m) m = i; print m }'
awk -F, "$largest" "$(inputs | tail -1)" | paste - "$(field y)" > learned.txt
n=0
for file in $(field predictions); do
  n=$((n + 1))
  awk -F, "$largest" "$(inputs | sed -n ${n}p)" |
    awk 'NR == FNR { if (++seen[$0] > most[$1]) { most[$1] = seen[$0]; class[$1] = $2 }; next } { print class[$1] + 0 }' learned.txt - > "$file"
done
)sh";

void write_command_project(const Scratch& folder, const std::string& more) {
  write_blobs(folder);
  folder.write("learn.sh", in_shell);
  folder.write("deepassay.yaml",
               "program: {command: [/bin/sh, learn.sh], format: csv, time_factor: 1}\n"
               "data: {train: train.npz, test: test.npz}\n" +
                   more);
}

}  // namespace

TEST(Programs, EveryWayOfEndingIsAnOutcome) {
  const Scratch folder;
  write_command_project(folder,
                        "training: {epochs: 9}\n"
                        "mutation: {instances: 2, operators: {change_label: [100], change_epochs: "
                        "[1, 2, 3, 4], change_batch_size: all, remove_bias: all}}");
  const Finished run = run_program(folder, {"mutate", "--json", "--jobs", "2"});
  ASSERT_EQ(run.status, 3) << run.err;
  const Json result = run.json();
  Names statuses;
  for (const Json& mutant : result["mutants"]) statuses.push_back(mutant["status"]);
  ASSERT_THAT(statuses, ElementsAre("judged", "crashed", "timed_out", "not_applicable", "crashed"));
  EXPECT_EQ(result["sets"]["test"]["judged"], 1);
  EXPECT_EQ(result["sets"]["test"]["k_score"], 1);
  EXPECT_THAT(result["mutants"][1]["reason"].get<std::string>(),
              HasSubstr("exit status 7 (log: .deepassay/"));
  EXPECT_THAT(run.err, HasSubstr("said: out of patience"));
  EXPECT_THAT(result["mutants"][4]["reason"].get<std::string>(), HasSubstr("1 row, not 200"));
  EXPECT_EQ(result["not_applicable"][0]["reason"],
            "'training' declares no batch_size for the command");
  EXPECT_TRUE(result["subject"]["training"]["batch_size"].is_null());
  EXPECT_FALSE(exists(folder / "learned.txt"));
  EXPECT_THAT(content_of(folder / "deepassay-out/report.html"), HasSubstr("it ignores that"));
}

TEST(Programs, AChangedFileOfTheCommandTrainsAgain) {
  const Scratch folder;
  write_command_project(folder, "");
  EXPECT_EQ(succeed(folder, {"train"})["instances_trained"], 1);
  EXPECT_EQ(succeed(folder, {"train"})["instances_trained"], 0);
  folder.write("learn.sh", std::string(in_shell) + "\n");
  EXPECT_EQ(succeed(folder, {"train"})["instances_trained"], 1);
  EXPECT_EQ(succeed(folder, {"check"})["commands"]["train"]["detail"], "by running sh");
  EXPECT_THAT(run_program(folder, {"localize"}).err, HasSubstr("looks inside a neural network"));
}

TEST(Programs, ACommandIsMappedFromItsStoredPredictions) {
  const Scratch folder;
  write_command_project(folder, "");
  succeed(folder, {"train"});
  const Json result = succeed(folder, {"map"});
  EXPECT_EQ(result["instances_trained"], 0);
  EXPECT_EQ(result["map"]["inputs"], 100);
  EXPECT_THAT(run_program(folder, {"generate"}).err, HasSubstr("a search does not apply"));
}

TEST(Programs, NothingIsStoredOnceItsFilesHaveChanged) {
  const Scratch folder;
  write_blobs(folder);
  folder.write("learn.sh",
               fmt::format("{}\necho >> '{}'", in_shell, (folder / "learn.sh").string()));
  folder.write("deepassay.yaml",
               "program: {command: [/bin/sh, learn.sh], format: csv, writable: [.]}\ndata: {train: "
               "train.npz, test: test.npz}");
  EXPECT_THAT(run_program(folder, {"train"}).err, HasSubstr("learn.sh: was changed while"));
  EXPECT_TRUE(files_ending(folder.path(), ".instance").empty());
}

TEST(Programs, MistakesAreNamed) {
  const Scratch folder;
  folder.write("a.py", "");
  for (const auto& [section, cause] :
       {std::pair("train.py", "{script: train.py}"),
        {"{command: /bin/sh learn.sh}", "no shell"},
        {"{command: [absent]}", "no executable 'absent'"},
        {"{script: b.py}", "there is no file"},
        {"{script: a.py}", "activate your code's environment"},
        {"{script: a.py, arg: [1]}", "did you mean 'args'"},
        {"{command: [/bin/sh], inputs: [gone]}", "there is no"},
        {"{script: a.py, python: /bin/sh}\ntraining: {epochs: 1}", "up to the script"},
        {"{command: [/bin/sh]}\nmodel: m.json", "'program' is set too"}}) {
    folder.write("deepassay.yaml", fmt::format("program: {}", section));
    const Finished run = run_program(folder, {"train"});
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
}

}  // namespace deepassay
