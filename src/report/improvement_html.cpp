#include "embedded/improvement_page.hpp"
#include "report/findings.hpp"
#include "report/improvement.hpp"
#include "report/page.hpp"

namespace deepassay::report {

std::string improvement_html(const Json& result) {
  const Improvement words = Improvement::of(result);
  Json page{{"version", result.at("deepassay_version")},
            {"headline", words.headline},
            {"tables", words.tables},
            {"notes", words.notes},
            {"files", words.files},
            {"images", Json::array()},
            {"texts", Json::array()}};
  constexpr std::size_t most_texts = 20;
  for (const Json& input : result.value("added", Json::array())) {
    if (input.contains("png")) page["images"].push_back(input);
    if (input.contains("text") && page["texts"].size() < most_texts) page["texts"].push_back(input);
  }
  return render_page(words.title, embedded::improvement_page, std::move(page));
}

}  // namespace deepassay::report
