#include "support/generation.hpp"

#include <complex>
#include <map>

#include "core/random.hpp"
#include "formats/npz.hpp"
#include "support/subjects.hpp"

namespace deepassay {
namespace {

std::string rings(std::int64_t rows, std::uint64_t seed, bool dark_on_light) {
  Random random{Stream(seed)};
  std::vector<std::uint8_t> pixels;
  std::vector<std::uint8_t> labels;
  for (std::int64_t row = 0; row < rows; ++row) {
    labels.push_back(static_cast<std::uint8_t>(row % 2));
    const double radius = random.between(4, 5.5);
    const double width = random.between(0.8, 1.5);
    const double gap = labels.back() * random.between(0.02, 0.4);
    for (int y = 0; y < 16; ++y) {
      for (int x = 0; x < 16; ++x) {
        const std::complex<double> place(x - 7.5, y - 7.5);
        const double ink =
            std::abs(std::arg(place)) < gap
                ? 0
                : std::clamp(width + 0.5 - std::abs(std::abs(place) - radius), 0.0, 1.0);
        pixels.push_back(static_cast<std::uint8_t>(255 * (dark_on_light ? 1 - ink : ink)));
      }
    }
  }
  return to_npz({{"x", Array({rows, 16, 16}, pixels)}, {"y", Array({rows}, labels)}});
}

std::string tinted_images(std::int64_t rows, std::uint64_t seed) {
  Random random{Stream(seed)};
  std::vector<std::uint8_t> pixels;
  std::vector<std::uint8_t> labels;
  for (std::int64_t row = 0; row < rows; ++row) {
    labels.push_back(static_cast<std::uint8_t>(row % 3));
    for (int i = 0; i < 300; ++i)
      pixels.push_back(static_cast<std::uint8_t>(random.below(240) + (i % 3 == row % 3 ? 15 : 0)));
  }
  return to_npz({{"x", Array({rows, 10, 10, 3}, pixels)}, {"y", Array({rows}, labels)}});
}

/// In WordNet's layout, with each word's senses in the order given.
void write_part(const Scratch& folder, const std::string& part, const std::vector<Names>& senses,
                const std::string& exceptions) {
  std::string data = "  1 A licence.\n";
  std::map<std::string, Names> keys;
  for (std::size_t i = 0; i < senses.size(); ++i) {
    data += fmt::format("{:08} 00 {} {:02x}", i, part[0], senses[i].size());
    for (const std::string& word : senses[i]) {
      data += " " + word + " 0";
      keys[to_lower(word.substr(0, word.find('(')))].push_back(fmt::format("{:08}", i));
    }
    data += " 000 | a gloss\n";
  }
  std::string index = "  1 A licence.\n";
  for (const auto& [word, own] : keys) {
    index += fmt::format("{0} {1} {2} 1 @ {2} 0", word, part[0], own.size());
    for (const std::string& key : own) index += " " + key;
    index += "  \n";
  }
  folder.write("wordnet/data." + part, data);
  folder.write("wordnet/index." + part, index);
  folder.write("wordnet/" + part + ".exc", exceptions);
}

void write_language(const Scratch& folder) {
  write_part(folder, "noun",
             {{"movie", "film", "motion_picture"},
              {"plot", "story"},
              {"flaw", "defect"},
              {"man"},
              {"wolf"},
              {"film", "Coating"},
              {"play"}},
             "wolves wolf\n");
  write_part(folder, "verb", {{"watch", "view"}, {"play", "act"}, {"see"}}, "saw see\n");
  write_part(
      folder, "adj",
      {{"good", "fine", "wicked(a)"}, {"bad", "poor"}, {"long", "lengthy"}, {"good", "full"}},
      "better good\n");
  write_part(folder, "adv", {{"not", "non"}, {"really", "truly"}}, "");
  folder.write(
      "wordnet/cntlist.rev",
      "film%1:10:01:: 1 9\nplay%1:10:00:: 1 20\nplay%2:33:00:: 1 30\ngood%5:00:00:fine:00 1 50\n");
  folder.write("lexicon/positive-words.txt", "; A header.\n\ngood\nfine\nwon\n");
  folder.write("lexicon/negative-words.txt", "bad\npoor\nflaw\nwicked\nwolf\n");
}

std::string reviews(int rows, std::uint64_t seed) {
  const Names things{"movie", "film", "plot", "story"};
  const Names starts{"The", "The", "The", "=1+1 <b>the"};
  Random random{Stream(seed)};
  std::string table = "text,source,label\n";
  for (int row = 0; row < rows; ++row) {
    std::string text;
    const std::size_t agreeing = 2 + random.below(3);
    for (std::size_t sentence = 0; sentence < agreeing + 1 + (row % 4 / 2); ++sentence) {
      const bool praises = (sentence < agreeing) == (row % 2 == 1);
      text += starts[random.below(4)];
      text += fmt::format(" {} is {}. ", things[random.below(4)], praises ? "good" : "bad");
    }
    table += fmt::format("\"{}We watch, and it is not long.\",{},{}\n", text,
                         row % 3 == 0 ? "<i>blog" : "paper", row % 2);
  }
  return table;
}

Json save_project(const Scratch& folder, const char* changes) {
  Json project = blob_project(Json::parse(changes));
  folder.write("deepassay.yaml", project.dump());
  return project;
}

}  // namespace

Json write_rings(const Scratch& folder, bool dark_on_light) {
  folder.write("train.npz", rings(400, 1, dark_on_light));
  folder.write("test.npz", rings(120, 2, dark_on_light));
  return save_project(folder, R"({
    "model": {"layers": ["flatten", {"dense": {"units": 8, "activation": "tanh"}}, {"dense": {"units": 2, "activation": "softmax"}}]},
    "preprocess": [{"divide": 255}],
    "training": {"epochs": 15, "learning_rate": 0.005}})");
}

Json write_tinted_images(const Scratch& folder) {
  folder.write("train.npz", tinted_images(600, 1));
  folder.write("test.npz", tinted_images(150, 2));
  return save_project(folder, R"({
    "model": {"layers": [{"conv2d": {"name": "conv", "filters": 6, "kernel_size": 1, "activation": "relu"}},
                         "global_avg_pool2d",
                         {"dense": {"name": "hidden", "units": 8, "activation": "tanh"}},
                         {"dense": {"units": 3, "activation": "softmax"}}]},
    "classes": ["<b>red</b>", "../green", "=blue"],
    "preprocess": [{"subtract": 128}, {"divide": 64}, {"resize": [8, 8]}],
    "training": {"epochs": 8}})");
}

Json write_reviews(const Scratch& folder) {
  write_language(folder);
  folder.write("train.csv", reviews(300, 1));
  folder.write("test.csv", reviews(80, 2));
  return save_project(folder, R"({
    "model": {"layers": [{"embedding": {"input_dim": 40, "output_dim": 4}}, "global_avg_pool1d", {"dense": {"units": 1, "activation": "sigmoid"}}]},
    "data": {"train": {"path": "train.csv", "text": "text", "label": "label"}, "test": "test.csv"},
    "preprocess": [{"tokenize": {"length": 60, "words": 40}}],
    "training": {"epochs": 30, "learning_rate": 0.05},
    "generation": {"wordnet": "wordnet", "lexicon": "lexicon"}})");
}

}  // namespace deepassay
