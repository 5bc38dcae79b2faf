#include "core/process/temporary_folder.hpp"

#include <cstdlib>

#include "core/error.hpp"

namespace deepassay {

TemporaryFolder::TemporaryFolder() {
  std::string name =
      (weakly_canonical(std::filesystem::temp_directory_path()) / "deepassay-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw RunError("{}: cannot be made", name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

}  // namespace deepassay
