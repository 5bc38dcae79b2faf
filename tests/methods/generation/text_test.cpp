#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>
#include <set>

#include "methods/generation/text/doc2vec.hpp"
#include "methods/generation/text/edit_distance.hpp"
#include "methods/generation/text/passage.hpp"
#include "stats/tsne.hpp"
#include "support/generation.hpp"

namespace deepassay::generation {
namespace {

class Text : public testing::Test {
 protected:
  void SetUp() override { write_reviews(folder); }

  English english() const {
    return {find_wordnet(folder / "wordnet"), find_lexicon(folder / "lexicon")};
  }

  static Passage passage_of(const English& language, std::string_view text) {
    Passage passage;
    passage.tokens = language.tokens(text);
    passage.origins.resize(passage.tokens.size());
    std::iota(passage.origins.begin(), passage.origins.end(), 0);
    passage.count();
    return passage;
  }

  std::set<std::string> children_of(std::string_view text, Guards guards) const {
    const English language = english();
    std::set<std::string> children;
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
      Passage child = passage_of(language, text);
      Random random{Stream(seed)};
      if (edit_passage(child, language, guards, random)) children.insert(child.text());
    }
    return children;
  }

  Scratch folder;
};

std::size_t plain_edit_distance(const std::string& left, const std::string& right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : left) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j)
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1,
                                                 diagonal + (letter == right[j - 1] ? 0 : 1)}));
  }
  return row.back();
}

}  // namespace

TEST_F(Text, SynonymsComeFromEverySenseOrOnlyTheFirst) {
  const English language = english();
  const WordNet& wordnet = language.wordnet();
  EXPECT_THAT(wordnet.synonyms("films"), ElementsAre("coating", "film", "motion picture", "movie"));
  EXPECT_THAT(wordnet.synonyms("better"), ElementsAre("fine", "full", "good", "wicked"));
  EXPECT_THAT(wordnet.close_synonyms("film", PartOfSpeech::noun),
              ElementsAre("motion picture", "movie"));
  EXPECT_EQ(wordnet.noun_lemma("men"), "man");
  EXPECT_EQ(wordnet.noun_lemma("unknowns"), "unknowns");
}

TEST_F(Text, OpinionWordsAreLemmatisedAndVerbsDependOnTheWordBefore) {
  const English language = english();
  EXPECT_EQ(passage_of(language, "GOOD,good<br />flaws; wolves won't").sentiment,
            (SentimentCounts{2, 2}));
  EXPECT_EQ(passage_of(language, "They play. I saw the play, and it isn't long").verbs, 3);
}

TEST_F(Text, StrictGuardsKeepPolarityNegatorsAndNames) {
  EXPECT_THAT(children_of("Not good, Plot.", Guards::strict),
              ElementsAre("Not fine, Plot.", "Not good and fine, Plot.",
                          "Not good, Plot. Not good, Plot."));
  EXPECT_THAT(children_of("Not good, Plot.", Guards::paper),
              testing::IsSupersetOf({"Non good, Plot.", "Not wicked, Plot.", "Not good, Story."}));
}

TEST_F(Text, ARepeatedSentenceLeavesItsLineBreaksBehind) {
  const std::string text = "One.<br /><br />Two.<br />";
  EXPECT_THAT(children_of(text, Guards::strict), ElementsAre(text + " One.", text + " Two."));
}

TEST_F(Text, TheDifferenceRebuildsBothTexts) {
  const English language = english();
  const Passage seed = passage_of(language, "The movie is good. We watch a long film");
  Passage child = seed;
  Random random{Stream(5)};
  for (int step = 0; step < 30; ++step) {
    edit_passage(child, language, Guards::paper, random);
    std::string before;
    std::string after;
    for (const TextRun& run : child.difference_from(seed)) {
      if (run.change != TextRun::Change::added) before += " " + run.text;
      if (run.change != TextRun::Change::removed) after += " " + run.text;
    }
    EXPECT_EQ(before, " " + seed.text());
    EXPECT_EQ(after, " " + child.text());
  }
}

TEST_F(Text, LexiconsAreReadAsPeopleSaveThem) {
  const WordNet wordnet(find_wordnet(folder / "wordnet"));
  const auto count = [&](const Path& path) {
    return Lexicon(find_lexicon(path)).count("good bad bad", wordnet);
  };
  folder.write("lexicon/positive-words.txt", "\xEF\xBB\xBF\"Good\",,\r\n");
  folder.write("lexicon/negative-words.txt", "na\xEFve\r bad ");
  EXPECT_EQ(count(folder / "lexicon"), (SentimentCounts{1, 2}));
  const std::string vader = "good\t1.9\t0.9\t[2, 1]\r\nbad\t-2.5\t0.6\t[-3]";
  EXPECT_EQ(count(folder.write("v/vader_lexicon.txt", vader)), (SentimentCounts{1, 2}));
  EXPECT_EQ(count(folder.write("v.zip", to_zip({{"v/vader_lexicon.txt", vader}}))),
            (SentimentCounts{1, 2}));
  folder.write("lexicon/negative-words.txt", "bad,poor\n");
  EXPECT_THAT(input_error([&] { count(folder / "lexicon"); }), HasSubstr("one word on each line"));
}

TEST_F(Text, MissingAndDamagedResourcesAreNamed) {
  EXPECT_THAT(input_error([&] { find_wordnet(folder / "nowhere"); }),
              HasSubstr("nltk.downloader wordnet"));
  folder.write("wordnet/data.noun", "00000000 00 n ff movie 0 000 | cut\n");
  EXPECT_THAT(input_error([&] { english().wordnet().synonyms("movie"); }),
              HasSubstr("'movie' is damaged"));
  std::filesystem::remove(folder / "wordnet/verb.exc");
  EXPECT_THAT(input_error([&] { english(); }), HasSubstr("lacks verb.exc"));
}

RC_GTEST_PROP(EditDistance, IsThatOfTheFullTable, (std::uint64_t seed)) {
  Random random{Stream(seed)};
  std::array<std::string, 2> texts;
  for (std::string& text : texts) {
    text.resize(random.below(200));
    for (char& letter : text) letter = static_cast<char>(126 + random.below(2 + (seed % 5)));
  }
  RC_ASSERT(edit_distance(texts[0], texts[1]) == plain_edit_distance(texts[0], texts[1]));
}

TEST(Doc2Vec, TextsOnOneTopicLieTogether) {
  Random random{Stream(1)};
  Names texts(200);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    for (int word = 0; word < 30; ++word)
      texts[i] += fmt::format("w{} ", random.below(20) + (20 * (i % 2)));
  }
  const Doc2Vec model({texts.begin(), texts.end()});
  const Array weights = model.train(Stream(2));
  const auto between = [&](std::size_t i, std::size_t j) {
    return stats::squared_distance(model.embed(texts[i], weights), model.embed(texts[j], weights));
  };
  EXPECT_EQ(between(0, 0), 0);
  for (std::size_t i = 0; i < 10; ++i) EXPECT_LT(4 * between(i, i + 2), between(i, i + 1));
}

}  // namespace deepassay::generation
