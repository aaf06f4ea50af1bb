#include "program_cache.h"

#include <fmt/core.h>

#include <fstream>
#include <iterator>
#include <random>

namespace voxwarp::opencl {
namespace {

constexpr std::size_t kDigestLength = 16;

std::string digest(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>{}(bytes));
}

}  // namespace

CachedProgram::CachedProgram(const std::filesystem::path& folder, std::string_view identity)
    : file_(folder.empty() ? folder : folder / (digest(identity) + ".bin")) {}

std::vector<unsigned char> CachedProgram::load() const {
  std::error_code failed;
  const std::uintmax_t size = std::filesystem::file_size(file_, failed);
  if (failed || size <= kDigestLength) return {};
  std::string bytes(size, '\0');
  std::ifstream(file_, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  const std::string_view binary = std::string_view(bytes).substr(kDigestLength);
  if (!bytes.starts_with(digest(binary))) return {};
  return {binary.begin(), binary.end()};
}

void CachedProgram::store(const std::vector<unsigned char>& binary) const {
  if (file_.empty() || binary.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(file_.parent_path(), ignored);
  const std::filesystem::path partial = fmt::format("{}.{:x}.part", file_.string(), std::random_device{}());
  const std::string_view bytes(reinterpret_cast<const char*>(binary.data()), binary.size());
  std::ofstream stream(partial, std::ios::binary);
  stream << digest(bytes) << bytes;
  stream.close();
  if (stream) std::filesystem::rename(partial, file_, ignored);
  std::filesystem::remove(partial, ignored);
}

}  // namespace voxwarp::opencl
