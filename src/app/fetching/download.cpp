#include "app/fetching/download.hpp"

#include <curl/curl.h>
#include <openssl/evp.h>

#include <array>
#include <fstream>
#include <memory>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/process/process.hpp"

namespace deepassay::fetching {
namespace {

// A server that is unreachable or has stalled should cause an error, not an endless wait.
constexpr long connect_seconds = 30;
// The rate is so low that only a stalled transfer, and no slow line, stays under it for a minute.
constexpr long least_bytes_per_second = 100;
constexpr long stalled_seconds = 60;
/// The checksum is known only at the end, so a wrong address could otherwise fill the disk.
constexpr curl_off_t max_download_bytes = 20'000'000'000;

std::string sha256_of(const Path& path) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(EVP_MD_CTX_new(),
                                                                     EVP_MD_CTX_free);
  if (!hash || EVP_DigestInit(hash.get(), EVP_sha256()) != 1)
    throw RunError("OpenSSL cannot compute SHA-256; check its configuration");
  std::ifstream file(path, std::ios::binary);
  for (std::string piece(std::size_t{1} << 20U, '\0'); file;) {
    throw_if_interrupted();
    file.read(piece.data(), std::ssize(piece));
    EVP_DigestUpdate(hash.get(), piece.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (!file.eof()) throw RunError("{}: cannot be read", path.string());
  std::array<unsigned char, 32> digest{};
  EVP_DigestFinal(hash.get(), digest.data(), nullptr);
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

std::uintmax_t size_of(const Path& file) {
  std::error_code missing;
  const std::uintmax_t size = file_size(file, missing);
  return missing ? 0 : size;
}

/// Trusts what the system's curl would. libcurl's own default is the bundle of the environment that
/// it came with, which lacks a company's certificates, so that one is the last resort.
void choose_certificates(CURL* curl) {
  if (const std::string folder = environment_value("SSL_CERT_DIR"); !folder.empty())
    curl_easy_setopt(curl, CURLOPT_CAPATH, folder.c_str());
  std::string bundle = environment_value("CURL_CA_BUNDLE");
  if (bundle.empty()) bundle = environment_value("SSL_CERT_FILE");
  // These are the bundles' paths on Debian, Red Hat and SUSE.
  for (const char* place : {"/etc/ssl/certs/ca-certificates.crt",
                            "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (bundle.empty() && size_of(place) > 0) bundle = place;
  }
  if (!bundle.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, bundle.c_str());
}

std::size_t append_to(char* bytes, std::size_t /*size*/, std::size_t count, void* file) {
  auto& stream = *static_cast<std::ofstream*>(file);
  return stream.write(bytes, static_cast<std::streamsize>(count)) ? count : 0;
}

int is_cancelled(void* /*data*/, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return is_stop_requested() ? 1 : 0;
}

struct Transfer {
  CURLcode code = CURLE_OK;
  std::string error;
};

/// Appends the rest of the file to `part`. libcurl reads the usual proxy variables by itself.
Transfer continue_download(const std::string& url, const Path& part) {
  std::array<char, CURL_ERROR_SIZE> error{};
  std::ofstream file(part, std::ios::binary | std::ios::app);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(),
                                                                   curl_easy_cleanup);
  CURL* curl = handle.get();
  if (curl == nullptr) throw RunError("libcurl cannot start");
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "deepassay/" DEEPASSAY_VERSION);
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, connect_seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, least_bytes_per_second);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, stalled_seconds);
  curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, max_download_bytes);
  curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(size_of(part)));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_to);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &file);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_cancelled);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error.data());
  choose_certificates(curl);
  const CURLcode code = curl_easy_perform(curl);
  file.close();
  if (!file) throw RunError("{}: cannot be written; is the disk full?", part.string());
  if (code != CURLE_OK && size_of(part) == 0) remove(part);
  throw_if_interrupted();
  return {code, error[0] != '\0' ? error.data() : curl_easy_strerror(code)};
}

/// Resumes after a broken connection for as long as the partial file grows. libcurl treats a
/// partial file that is too long as complete, and the checksum then rejects it.
void complete(const std::string& url, const Path& part) {
  for (bool has_restarted = false;;) {
    const std::uintmax_t before = size_of(part);
    const auto [code, error] = continue_download(url, part);
    if (code == CURLE_OK) return;
    if ((code == CURLE_RANGE_ERROR || code == CURLE_BAD_DOWNLOAD_RESUME) && !has_restarted) {
      has_restarted = true;
      remove(part);
    } else if (size_of(part) <= before) {
      throw RunError("{}: {}; {}, or name a --mirror", url, error,
                     code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE
                         ? "set CURL_CA_BUNDLE to a file of the certificates that you trust"
                         : "run the same command to go on");
    }
  }
}

}  // namespace

bool download(const std::string& url, const std::string& sha256, const Path& target) {
  if (exists(target)) {
    if (sha256_of(target) == sha256) return false;
    throw InputError(
        "{}: is not the published file, by its checksum; move it away, or choose another folder",
        target.string());
  }
  // NAME.part could be the user's own, since a browser calls its unfinished download so.
  const Path part = target.parent_path() / ("." + target.filename().string() + ".deepassay-part");
  // The partial file of an earlier attempt may be corrupt, so one download from scratch is allowed.
  for (bool is_fresh = !exists(part); !exists(part) || sha256_of(part) != sha256; is_fresh = true) {
    complete(url, part);
    const std::string found = sha256_of(part);
    if (found == sha256) break;
    remove(part);
    if (is_fresh)
      throw RunError("{}: has SHA-256 {}, not {}; it was deleted unused", url, found, sha256);
  }
  rename(part, target);
  return true;
}

}  // namespace deepassay::fetching
