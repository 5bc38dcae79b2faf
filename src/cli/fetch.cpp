#include "cli/session.hpp"

namespace deepassay::cli {

Exit run_fetch(const CommonFlags& common, const fetching::Request& request) {
  Json result{{"format_version", result_format_version}, {"kind", "fetch"}};
  result.update(fetching::fetch(
      request, [](const std::string& news) { std::cerr << printable(news) << '\n'; }));
  print_result(
      common, result,
      printable(fmt::format("{} has {}. The data are {}, and keep their own terms.",
                            result.at("folder").get<std::string>(), join_words(result.at("files")),
                            result.at("credit").get<std::string>())) +
          "\n");
  return Exit::done;
}

}  // namespace deepassay::cli
