// TIFF, through libtiff: an open file, its tags and its errors.
#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>

#include "io/codecs/codec.hpp"

namespace pixlane::codecs {

/// An open TIFF whose messages are kept and not printed. libtiff carries on after many kinds of damage, so its return
/// values alone do not tell whether all is well.
class TiffFile {
 public:
  /// `notify` is told of the first thing that libtiff objects to but gets past. Several may read one source at once.
  TiffFile(Source& source, Notify notify);
  TiffFile(std::FILE* file, bool big);
  /// Writes to memory, which must outlive it.
  explicit TiffFile(std::vector<std::byte>& memory);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }

  /// Throws with the cause unless a call `succeeded`, and every read and write so far did.
  void require(bool succeeded);
  /// The same after a call that decodes pixels, when any complaint about them also counts.
  void require_decoded(bool succeeded) { require(succeeded && complaint_[0] == '\0'); }

  /// The value of a tag that holds one number, or its default.
  template <class T>
  [[nodiscard]] T field(std::uint32_t tag, T otherwise = {}) const {
    TIFFGetFieldDefaulted(get(), tag, &otherwise);
    return otherwise;
  }

  /// Whether the current directory has a tag that libtiff keeps as it finds it.
  [[nodiscard]] bool has(std::uint32_t tag) const;
  /// The value of a tag of text; empty if there is none.
  [[nodiscard]] std::string_view text(std::uint32_t tag) const;

  /// The values of such a tag of `double` or `std::uint16_t`; none if it is of another type.
  template <class T>
  [[nodiscard]] std::vector<T> numbers(std::uint32_t tag) const {
    const auto [values, count] = values_of(tag, type_of<T>);
    return {static_cast<const T*>(values), static_cast<const T*>(values) + count};
  }

  /// Throws if the last call failed because libtiff lacks a feature, and otherwise forgets what it said.
  void require_supported();
  void forget_complaints();

  template <class... Values>
  void set(std::uint32_t tag, Values... values) {
    require(TIFFSetField(get(), tag, values...) != 0);
  }

  /// These two set a tag that libtiff may not know, unless it would be empty.
  template <class T>
  void set_numbers(std::uint32_t tag, const std::vector<T>& values) {
    if (!values.empty()) set_values(tag, type_of<T>, values.data(), values.size());
  }
  void set_text(std::uint32_t tag, const std::string& text) {
    if (!text.empty()) set_values(tag, TIFF_ASCII, text.c_str(), text.size() + 1);
  }

 private:
  template <class T>
  static constexpr TIFFDataType type_of = std::is_same_v<T, double> ? TIFF_DOUBLE : TIFF_SHORT;

  [[nodiscard]] std::pair<const void*, std::size_t> values_of(std::uint32_t tag, TIFFDataType type) const;
  void set_values(std::uint32_t tag, TIFFDataType type, const void* values, std::size_t count);
  void open(const char* mode);
  static tmsize_t read(thandle_t self, void* to, tmsize_t count);
  static tmsize_t write(thandle_t self, void* from, tmsize_t count);
  static toff_t seek(thandle_t self, toff_t offset, int origin);
  static toff_t size(thandle_t self);
  static int keep_error(TIFF* tiff, void* self, const char* module, const char* format, va_list values);
  static int keep_warning(TIFF* tiff, void* self, const char* module, const char* format, va_list values);

  Source* source_ = nullptr;
  std::FILE* file_ = nullptr;
  std::vector<std::byte>* memory_ = nullptr;
  std::uint64_t position_ = 0;  // In the source or the memory.
  Notify notify_;
  int short_reads_ = 0;
  int system_error_ = 0;
  // The first of each since the last `require`.
  std::array<char, 256> complaint_{};
  std::array<char, 256> warning_{};
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace pixlane::codecs
