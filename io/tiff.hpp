// TIFF, through libtiff: what its reader and its writer share.
#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>

#include "io/codec.hpp"

namespace pixlane::codecs {

/// An open TIFF whose messages are kept and not printed. libtiff carries on after many kinds of damage, so its return
/// values alone do not tell whether all is well.
class TiffFile {
 public:
  explicit TiffFile(Source& source);
  TiffFile(std::FILE* file, bool big);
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

  template <class... Values>
  void set(std::uint32_t tag, Values... values) {
    require(TIFFSetField(get(), tag, values...) != 0);
  }

 private:
  void open(const char* mode);
  static tmsize_t read(thandle_t self, void* to, tmsize_t count);
  static tmsize_t write(thandle_t self, void* from, tmsize_t count);
  static toff_t seek(thandle_t self, toff_t offset, int origin);
  static toff_t size(thandle_t self);
  static int keep_error(TIFF* tiff, void* self, const char* module, const char* format, va_list values);
  static int keep_warning(TIFF* tiff, void* self, const char* module, const char* format, va_list values);

  Source* source_ = nullptr;
  std::FILE* file_ = nullptr;
  bool ran_short_ = false;
  int system_error_ = 0;
  std::array<char, 256> complaint_{};  // The first since the last `require`.
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

std::unique_ptr<Decoder> tiff_decoder(Source& source, const Notify& notify);
std::unique_ptr<Encoder> tiff_encoder(std::FILE* file, const WriteOptions& options);

}  // namespace pixlane::codecs
