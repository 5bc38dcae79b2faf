#include "data/sources/media_form.hpp"

namespace deepassay {

MediaForm MediaForm::with(const Setting& set) const {
  MediaForm form = *this;
  if (!set.is_map()) return form;
  if (const Setting* given = set.find("size")) {
    const Shape lengths = given->shape();
    if (lengths.size() > 2) given->fail("expected rows and columns");
    form.size = {lengths.front(), lengths.back()};
    form.size_is_found = false;
  }
  if (const Setting* color = set.find("color"))
    form.channels = color->word({"gray", "grey", "rgb"}) == "rgb" ? 3 : 1;
  if (const Setting* given = set.find("depth"))
    form.depth = given->word({"8", "16"}) == "8" ? 8 : 16;
  if (const Setting* given = set.find("length")) form.length = given->integer(1);
  if (const Setting* given = set.find("resize")) form.method = read_resize_method(*given);
  if (const Setting* given = set.find("ignore")) {
    for (const std::string& name : given->texts())
      form.ignored.push_back(to_lower(name.substr(name.starts_with('.') ? 1 : 0)));
  }
  return form;
}

ResizeMethod read_resize_method(const Setting& name) {
  const std::string word = name.word({"bilinear", "antialias", "nearest"});
  if (word == "antialias") return ResizeMethod::antialias;
  return word == "nearest" ? ResizeMethod::nearest : ResizeMethod::bilinear;
}

}  // namespace deepassay
