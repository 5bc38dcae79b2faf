#include "project/program/local_code.hpp"

#include "support/files.hpp"

namespace deepassay {
namespace {

Names found_from(const Scratch& folder, const std::string& file, const Names& words = {}) {
  const Path start = canonical(folder / "app");
  CodeSearch search{.folder = start, .words = words, .counts_data = true};
  if (!file.empty()) search.files = {start / file};
  Names names;
  for (const Path& path : find_local_code(search).files)
    names.push_back(path.lexically_relative(start).string());
  return names;
}

}  // namespace

TEST(LocalCode, FollowsPythonsImportsAndNotItsOtherWords) {
  const Scratch folder;
  folder.write("app/train.py", "from nets import (\n  wide,\n)\nplot = open('rates.txt')\n");
  folder.write("app/nets/wide.py", "import sys\nsys.path.append('../lib')\nimport blocks\n");
  for (const char* name :
       {"app/nets/narrow.py", "app/plot.py", "app/rates.txt", "lib/blocks.py", "lib/other.py"})
    folder.write(name, "");
  EXPECT_THAT(found_from(folder, "train.py"),
              ElementsAre("nets/wide.py", "rates.txt", "../lib/blocks.py"));
}

TEST(LocalCode, TakesAWholePackageAndOtherLanguages) {
  const Scratch folder;
  for (const char* name : {"app/src/fit/__init__.py", "app/src/fit/plugin.py", "app/R/tools.R"})
    folder.write(name, "");
  folder.write("app/train.R", "source('R/tools.R')");
  create_directory_symlink(folder / "app", folder / "app/R/source");
  EXPECT_THAT(found_from(folder, "", {"-m", "fit"}),
              ElementsAre("src/fit/__init__.py", "src/fit/plugin.py"));
  EXPECT_THAT(found_from(folder, "train.R"), ElementsAre("R/tools.R"));
}

}  // namespace deepassay
