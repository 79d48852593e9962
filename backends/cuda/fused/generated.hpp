// A kernel whose source is generated. The source only names types and joins templates; values are its argument.
#pragma once

#include <cstdint>
#include <cstring>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/cuda/kernel.hpp"
#include "backends/cuda/kernels/arguments.hpp"

namespace pixlane::gpu {

/// A struct that exists only in generated source: its declaration and its bytes, built side by side.
class ArgumentBlock {
 public:
  struct Field {
    std::string name;  ///< As the kernel's body spells it.
    std::size_t offset = 0;
  };

  Field add(std::string_view type, std::span<const std::byte> bytes, std::size_t alignment);
  template <class T>
  Field add(std::string_view type, const T& value) {
    return add(type, std::as_bytes(std::span(&value, 1)), alignof(T));
  }
  /// Adds a pointer, under the name of a type that holds just that, to a copy of `bytes` in device memory.
  Field add_uploaded(std::string_view type, std::span<const std::byte> bytes);

  template <class T>
  void set(const Field& field, const T& value) {
    std::memcpy(&bytes_[field.offset], static_cast<const void*>(&value), sizeof value);
  }

  void upload_tables(const Upload& upload);
  [[nodiscard]] std::string declaration() const;
  [[nodiscard]] void* data() { return bytes_.data(); }

 private:
  std::string members_;
  int count_ = 0;
  std::size_t size_ = 0;
  std::vector<std::byte> bytes_;  // Padded as the struct is.
  std::vector<std::pair<Field, std::span<const std::byte>>> tables_;
};

class Generated : public Kernel {
 public:
  /// Each has a header of its name in backends/cuda/kernels.
  enum class Kind : std::uint8_t { point, march, block, gather, resample, statistics };

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::string_view kind_name() const;
  [[nodiscard]] const std::string& source() const { return source_; }

  /// Gives it the compiled kernel, and uploads what it keeps in device memory.
  virtual void bind(cudaKernel_t kernel, const Upload& upload);

 protected:
  void write_source(Kind kind, int threads, std::string_view body);
  void start(std::size_t blocks, int planes, cudaStream_t stream);

  static kernels::Surface surface_of(const core::Surface& surface) {
    return {reinterpret_cast<ops::u8*>(surface.at(0, 0)), surface.row_stride, core::area_of(surface.held)};
  }

  ArgumentBlock arguments_;
  std::set<std::string> definitions_;  ///< Of generated types that the source names.
  std::size_t shared_bytes_ = 0;
  int fewest_blocks_ = 0;  ///< If set, the compiler takes no more registers than let this many share a multiprocessor.

 private:
  Kind kind_ = Kind::point;
  std::string source_;
  int threads_ = 0;
  cudaKernel_t kernel_ = nullptr;
};

}  // namespace pixlane::gpu
