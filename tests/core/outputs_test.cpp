#include "core/outputs.hpp"

#include <fstream>
#include <map>
#include <random>
#include <thread>

#include "core/input_files.hpp"
#include "support/files.hpp"

namespace deepassay {
namespace {

namespace fs = std::filesystem;

std::string refusal(const Path& path) {
  return input_error([&] { write_output(path, "new"); });
}

}  // namespace

TEST(Outputs, OnlyAnUnchangedFileOfOursIsReplacedOrRemoved) {
  const Scratch folder;
  const Path theirs = folder.write("theirs.csv", "mine");
  EXPECT_THAT(refusal(theirs), HasSubstr("theirs.csv: is not a file that deepassay wrote"));
  remove_output(theirs);
  EXPECT_FALSE(set_aside(theirs));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);

  const Path ours = folder / "ours.csv";
  write_output(ours, "one");
  write_output(ours, "two");
  std::ofstream(ours, std::ios::app) << " and a remark";
  EXPECT_THAT(refusal(ours), HasSubstr("was changed after deepassay wrote it"));
  remove_output(ours);
  EXPECT_EQ(content_of(ours), "two and a remark");
  EXPECT_EQ(content_of(theirs), "mine");
}

TEST(Outputs, AnEmptyFileOrOneWithTheSameContentLosesNothing) {
  const Scratch folder;
  write_output(folder.write("reserved", ""), "new");
  EXPECT_EQ(content_of(folder / "reserved"), "new");
  write_output(folder.write("same", "old"), "old");
  EXPECT_EQ(refusal(folder / "same"), "no error");
}

TEST(Outputs, LinksAndFoldersAreTheUsers) {
  const Scratch folder;
  write_output(folder / "ours", "old");
  fs::create_symlink("ours", folder / "link");
  fs::create_symlink("nowhere", folder / "dangling");
  fs::create_directory(folder / "folder");
  for (const char* name : {"link", "dangling", "folder"})
    EXPECT_THAT(refusal(folder / name), HasSubstr("move it away")) << name;
}

TEST(Outputs, AnInputIsKeptUnderAnyOfItsNames) {
  const Scratch folder;
  write_output(folder / "sets/added.csv", "old");
  fs::create_directory_symlink("sets", folder / "other");
  protect_input(folder / "other/added.csv");
  EXPECT_THAT(refusal(folder / "sets/../sets/added.csv"), HasSubstr("is also read"));
  EXPECT_EQ(free_stem(folder / "sets/added", {".npz", ".csv"}), folder / "sets/added-again");
  release_input(folder / "sets/added.csv");
  EXPECT_EQ(refusal(folder / "other/added.csv"), "no error");
}

TEST(Outputs, NoneOfAGroupIsWrittenIfOneIsRefused) {
  const Scratch folder;
  const std::map<Path, std::string> files{{folder / "a", "new"},
                                          {folder.write("b", "mine"), "new"}};
  EXPECT_THAT(input_error([&] { write_outputs(files); }), HasSubstr("would be lost"));
  EXPECT_FALSE(exists(folder / "a"));
}

TEST(Outputs, ACopyOfTheFolderIsOursToo) {
  const Scratch folder;
  set_output_folder(folder / "out");
  write_output(folder / "out/tables/a\nb.csv", "old");
  fs::copy(folder / "out", folder / "restored", fs::copy_options::recursive);
  set_output_folder(folder / "restored/");
  EXPECT_EQ(refusal(folder / "restored/tables/a\nb.csv"), "no error");
}

TEST(Outputs, WritersOfOneFileDoNotTakeEachOtherForTheUser) {
  const Scratch folder;
  const auto write_often = [&](int writer) {
    for (int i = 0; i < 40; ++i) {
      EXPECT_NO_THROW(write_output(folder / "shared", std::to_string((100 * writer) + i)));
      EXPECT_NO_THROW(set_aside(folder / "shared"));
    }
  };
  const std::jthread first(write_often, 1);
  const std::jthread second(write_often, 2);
}

TEST(Outputs, NoSequenceOfStepsLosesWhatTheUserWrote) {
  const Scratch folder;
  // NOLINTNEXTLINE(bugprone-random-generator-seed)
  std::mt19937 random(1);
  std::map<Path, std::string> theirs;
  for (int step = 0; step < 600; ++step) {
    const Path file = folder / std::to_string(random() % 4);
    const std::string content = std::to_string(step);
    switch (random() % 6) {
      case 0:
        folder.write(file.filename(), theirs[file] = "mine " + content);
        break;
      case 1:
        fs::remove(file);
        theirs.erase(file);
        break;
      case 2:
        EXPECT_EQ(input_error([&] { write_output(file, content); }) != "no error",
                  theirs.contains(file));
        break;
      case 3:
        remove_output(file);
        EXPECT_EQ(exists(file), theirs.contains(file));
        break;
      case 4:
        set_aside(file);
        EXPECT_EQ(exists(file), theirs.contains(file));
        break;
      default:
        put_back(file);
    }
    for (const auto& [path, text] : theirs) ASSERT_EQ(content_of(path), text) << step;
  }
}

}  // namespace deepassay
