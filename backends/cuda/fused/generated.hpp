// A kernel whose source is generated. The source only names types and joins templates; values are its argument.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/cuda/compiler/loaded_kernel.hpp"
#include "backends/cuda/kernels/arguments.hpp"
#include "backends/cuda/launch/kernel.hpp"

namespace pixlane::gpu {

/// A struct that exists only in generated source: its declaration, and how to fill it in.
class ArgumentBlock {
 public:
  struct Field {
    std::string name;  ///< As the kernel's body spells it.
    std::size_t offset = 0;
  };

  /// The bytes for one launch.
  struct Bytes {
    template <class T>
    void set(const Field& field, const T& value) const {
      std::memcpy(&all[field.offset], static_cast<const void*>(&value), sizeof value);
    }
    template <class T>
    [[nodiscard]] T get(const Field& field) const {
      T value;
      std::memcpy(static_cast<void*>(&value), &all[field.offset], sizeof value);
      return value;
    }

    std::span<std::byte> all;
  };

  /// Writes a field's value, which depends only on the launch's program.
  using Binder = std::function<void(const Launch& launch, std::byte* field)>;

  Field add(std::string_view type, std::size_t bytes, std::size_t alignment, Binder binder = {});
  /// A field that each launch sets.
  template <class T>
  Field add(std::string_view type) {
    return add(type, sizeof(T), alignof(T));
  }
  /// A field that starts as `value_of(launch)`.
  template <class ValueOf>
  Field add(std::string_view type, ValueOf value_of) {
    using T = std::invoke_result_t<ValueOf, const Launch&>;
    return add(type, sizeof(T), alignof(T), [value_of](const Launch& launch, std::byte* field) {
      const T value = value_of(launch);
      std::memcpy(field, static_cast<const void*>(&value), sizeof value);
    });
  }

  [[nodiscard]] std::string declaration() const;
  [[nodiscard]] Bytes bound_to(const Launch& launch) const;

 private:
  [[nodiscard]] std::size_t padded_size() const;

  std::string members_;
  int count_ = 0;
  std::size_t size_ = 0;
  std::vector<std::pair<std::size_t, Binder>> binders_;
};

class Generated : public Kernel {
 public:
  /// Each has a header of its name in backends/cuda/kernels.
  enum class Kind : std::uint8_t { point, march, block, gather, resample, statistics };

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::string_view kind_name() const;
  /// With `takes_table`, for many images: see kernels/batch.hpp.
  [[nodiscard]] std::string source(bool takes_table = false) const;
  /// Gives it the compiled kernel, before any launch.
  virtual void bind(const LoadedKernel& kernel);
  void count_constants(const core::Program& program, const core::Group& group, ConstantBytes& bytes) const override;

 protected:
  void write_source(Kind kind, int threads, std::string_view body);
  void start(const Launch& launch, ArgumentBlock::Bytes arguments, std::size_t blocks, std::size_t shared_bytes = 0,
             std::size_t planes = 1, int fewer_threads = 0) const;

  static kernels::Surface surface_of(const core::Surface& surface) {
    return {reinterpret_cast<ops::u8*>(surface.at(0, 0)), surface.row_stride, core::area_of(surface.held)};
  }

  ArgumentBlock arguments_;
  std::set<std::string> definitions_;  ///< Of generated types that the source names.
  std::size_t most_shared_bytes_ = 0;  ///< That any launch asks for.
  int fewest_blocks_ = 0;  ///< If set, the compiler takes no more registers than let this many share a multiprocessor.

 private:
  Kind kind_ = Kind::point;
  std::string body_;
  int threads_ = 0;
  const void* kernel_ = nullptr;
};

}  // namespace pixlane::gpu
