#include "formats/metric_file.hpp"

#include <cmath>

#include "core/folder.hpp"
#include "core/text.hpp"
#include "formats/csv.hpp"
#include "formats/csv_output.hpp"
#include "formats/npy.hpp"
#include "support/files.hpp"

namespace deepassay {
namespace {

std::vector<double> read_metrics(const std::string& content,
                                 const std::optional<std::string>& column = {}) {
  const Scratch folder;
  return read_metric_file(folder.write("metrics.csv", content), column).values;
}

}  // namespace

TEST(MetricFile, EveryUsualFormGivesTheSameValues) {
  const std::string by_model =
      "true_label;pred_label_model_0;pred_label_model_1;pred_label_model_2\n";
  for (const std::string& content :
       Names{"0.5\n0.25\n1\n",
             "\uFEFFaccuracy\r\n0.5\r\n\r\n0.25\r\n1",
             "0,5\n0,25\n1\n",
             "Test accuracy, by seed\n\nacc\n0,5\n0,25\n1,0\n",
             "0.5,0.25,1.0",
             "0.5, 0.25, 1.0,\n",
             "0,5;0,25;1",
             R"("0,5","0,25","1")",
             "5.0e-01 2.5e-01 1.0e+00\n",
             "# accuracy\n0.5\n0.25\n1\n",
             "0.5\t0.25\t1",
             "0,5 0,25 1",
             "Results, by seed\n0.5 0.25 1",
             "Results\nacc\n0,5;0,25;1",
             "Accuracy, on test\n1 0,5\n2 0,25\n3 1,0",
             "Accuracy, on test\na;0,5\nb;0,25\nc;1,0",
             "a 0,5\nb 0,25\nc 1,0",
             "Accuracy, by seed\na 0,5\nb 0,25\nc 1,0",
             "test accuracy\n0.5 \n0.25 \n1 ",
             "[0.5, 0.25, 1]",
             "[np.float64(0.5), np.float32(0.25), 1]",
             "acc,\n0.5,\n0.25,\n1,\n",
             "Runs\n\"\"\nacc\n0.5\n0.25\n1",
             "[\n  0.5,\n  0.25,\n  1\n]\n",
             "[0.5  0.25\n 1.  ]",
             "accuracy,0.5,0.25,1",
             "a,b,c\n0.5,0.25,1",
             "0,1,2\n0.5,0.25,1",
             ",0,1,2\n0,0.5,0.25,1",
             ",0\n0,0.5\n1,0.25\n2,1",
             "seed;acc\n1;0,5\n2;0,25\n3;1",
             "acc;;\n0,5;;\n0,25;;\n1;;\n;;\n",
             "Model,Loss,Metric\na.h5,2,0.5\nb.h5,3,0.25\nc.h5,4,1",
             "1,0.7,0.5\r\n2,0.9,0.25\r\n3,0.1,1.0\r\n",
             by_model + "7;7;1;7\n;0.5;0.25;1\n",
             R"({"instances": [{"metric": 0.5}, {"metric": 0.25}, {"metric": 1}]})",
             to_npy(Array({3, 1}, std::vector{0.5F, 0.25F, 1.0F})),
             to_npy(Array({6, 4}, std::vector<double>{1, 0, 9, 1, 1, 1, 9, 0, 2, 0, 9, 0.5,
                                                      2, 1, 9, 0, 3, 0, 9, 1, 3, 1, 9, 1}))}) {
    std::vector<double> values;
    EXPECT_EQ(input_error([&] { values = read_metrics(content); }), "no error") << content;
    EXPECT_THAT(values, ElementsAre(0.5, 0.25, 1)) << content;
  }
  EXPECT_THAT(read_metrics("loss,acc\n2.5,0.5\n3,0.25", "LOSS"), ElementsAre(2.5, 3));
  EXPECT_THAT(read_metrics("0,1\n2.5,0.5\n3,0.25", "1"), ElementsAre(0.5, 0.25));
  EXPECT_TRUE(std::isnan(read_metrics("0.5\nNaN\n").at(1)));
}

TEST(MetricFile, WhatIsAmbiguousOrIncompleteIsRefused) {
  for (const auto& [content, cause] : std::vector<std::pair<std::string, std::string>>{
           {"accuracy\n", "no numbers"},
           {"loss,acc\n2.5,0.5\n3,0.25", "several columns of numbers (loss and acc)"},
           {"seed,loss,acc\n1,2.5,0.5\n2,3,0.25", "choose one with --column"},
           {"0\n0.5\n0.25", "the name that pandas gives"},
           {"0.5\n#N/A\n0.25", "line 2: '#N/A' is not a number"},
           {"#N/A\n0.5\n0.25", "line 1: '#N/A' is not a number"},
           {"0.5%\n0.5\n0.25", "line 1: '0.5%' is not a number"},
           {"1,0.5\n2,\n3,0.25", "line 2: a value is missing"},
           {"acc\n0.5\n\"\"\n0.25", "a value is missing"},
           {"0.5,,0.25", "a value is missing"},
           {",0.5,0.25", "a value is missing"},
           {"0.5\n0.2,0.3\n0.1", "more cells"},
           {"true_label;pred_label_model_0;pred_label_model_1\n;0.5", "cut short"},
           {"seed,acc\n0,90%\n1,91%", "'90%' is not a number"},
           {"acc\n#DIV/0!\n0.5\n0.25", "line 2"},
           {"tensor(0.9)\n0.5\n0.25", "line 1"},
           {"timeout\n0.5\n0.25", "line 1: 'timeout' is not a number"},
           {"accuracy\ntimeout\nerror\n0.5\n0.25", "line 2: 'timeout' is not a number"},
           {"accuracy\nstalled\n0.5\n0.25", "line 2: 'stalled' is not a number"},
           {"val_acc\nerror\n0.5", "line 2: 'error' is not a number"},
           {"model,acc\na.h5,stalled\nb.h5,0.5\nc.h5,0.25", "line 2: 'stalled' is not a number"},
           {"model,acc\na.h5,\nb.h5,0.5\nc.h5,0.25", "line 2: a value is missing"},
           {"a.h5,\nb.h5,0.5\nc.h5,0.25", "line 1: a value is missing"},
           {"acc,stalled,0.5,0.25", "'stalled' is not a number"},
           {"CUDA out of memory\n0.5\n0.25", "line 1"},
           {"failed,0.5,0.25", "'failed' is not a number"},
           {"run,acc\na,0.5\nb,0.25\nMean,0.375", "line 4: 'Mean' is a summary"},
           {"42,85\n43,86", "one number or two columns"},
           {"loss,accuracy\n0.3,0.9", "several columns"},
           {"[0.5, 0.25", "never closed"},
           {"[null, 0.25, 0.5]", "plain numbers"},
           {"0.5\n1e200", "beyond the limit"},
           {to_npy(Array({2, 2}, std::vector<double>(4))), "its shape is [2, 2]"}}) {
    const std::string& file = content;
    EXPECT_THAT(input_error([&] { read_metrics(file); }), HasSubstr(cause)) << content;
  }
}

TEST(Delimiter, IsTheCommaInATableWhoseTextsEndInNumbers) {
  EXPECT_EQ(find_delimiter("Apollo 13,1\nRocky 4,0\n", false), ',');
  EXPECT_EQ(find_delimiter("first 0,91\nsecond 0,93\n", true), ' ');
  EXPECT_EQ(find_delimiter("0,5 1,5 2\n0,7 1,1 3\n", false), ' ');
}

TEST(CsvOutput, TextIsNeverAFormulaAndNumbersAreAsPythonPrintsThem) {
  EXPECT_EQ(csv_text("=SUM(A1,\"x\")"), "\"'=SUM(A1,\"\"x\"\")\"");
  EXPECT_EQ(csv_number(1) + " " + csv_number(0.0005) + " " + csv_number(0.000095),
            "1.0 0.0005 9.5e-05");
}

TEST(Folder, NumbersInNamesSortByValue) {
  Names names{"m_10.h5", "m_2.h5", "m_0.1.h5", "m_0.05.h5", "a"};
  std::ranges::sort(names, naturally_before);
  EXPECT_THAT(names, ElementsAre("a", "m_0.05.h5", "m_0.1.h5", "m_2.h5", "m_10.h5"));
}

}  // namespace deepassay
