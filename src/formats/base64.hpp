#pragma once

#include <string>
#include <string_view>

namespace deepassay {

std::string to_base64(std::string_view bytes);

}  // namespace deepassay
