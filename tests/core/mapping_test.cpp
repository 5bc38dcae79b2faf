#include "core/mapping.hpp"

#include <iostream>

#include "support/files.hpp"

namespace deepassay {

TEST(MappingDeathTest, AFileThatIsCutShortEndsTheCommandWithAnError) {
  const Scratch folder;
  const Path path = folder.write("large", std::string(least_mapped_bytes, 'x'));
  const Bytes bytes = map_file(path);
  std::filesystem::resize_file(path, 1);
  EXPECT_EXIT(std::cout << bytes.view().back(), testing::ExitedWithCode(3), "cut short");
}

}  // namespace deepassay
