#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace voxwarp {

namespace detail {
struct FreePages {
  void operator()(void* memory) const;
  bool owned = true;
};
void* allocate_pages(std::size_t bytes);
}  // namespace detail

/// Memory for voxels and samples: aligned for SIMD, on huge pages when large, and not cleared.
/// 64 zero bytes follow the last element, so that a vector load may start at any element.
template <class T>
class HostArray {
 public:
  HostArray() = default;
  explicit HostArray(std::size_t size)
      : data_(static_cast<T*>(detail::allocate_pages(size * sizeof(T)))), size_(size) {}

  /// Over memory that stays its owner's, and has neither the alignment nor the zeros.
  HostArray(T* borrowed, std::size_t size) : data_(borrowed, {false}), size_(size) {}

  std::size_t size() const { return size_; }
  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  T& operator[](std::size_t at) { return data()[at]; }
  const T& operator[](std::size_t at) const { return data()[at]; }
  std::span<T> span() { return {data(), size_}; }
  std::span<const T> span() const { return {data(), size_}; }

 private:
  std::unique_ptr<T, detail::FreePages> data_;
  std::size_t size_ = 0;
};

}  // namespace voxwarp
