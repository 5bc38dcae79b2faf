#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace deepassay {

/// Immutable bytes in a string or a mapped file. Copies and parts share them.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::string content);
  Bytes(std::shared_ptr<const void> owner, std::string_view view)
      : owner_(std::move(owner)), view_(view) {}

  std::string_view view() const { return view_; }
  std::size_t size() const { return view_.size(); }
  Bytes part(std::size_t offset, std::size_t length = std::string_view::npos) const {
    return {owner_, view_.substr(offset, length)};
  }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view view_;
};

inline Bytes::Bytes(std::string content) {
  const auto owner = std::make_shared<const std::string>(std::move(content));
  view_ = *owner;
  owner_ = owner;
}

}  // namespace deepassay
