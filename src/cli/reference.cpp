#include "report/reference.hpp"

#include "cli/session.hpp"

namespace deepassay::cli {

Exit run_reference(const CommonFlags& common) {
  const std::string page = report::reference_markdown();
  print_result(
      common,
      {{"format_version", result_format_version}, {"kind", "reference"}, {"markdown", page}}, page);
  return Exit::done;
}

}  // namespace deepassay::cli
