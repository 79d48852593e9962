// TIFF, through libtiff: what its reader and its writer share.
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
  /// `notify` is told of the first thing that libtiff objects to but gets past.
  TiffFile(Source& source, Notify notify);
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

  /// Whether the current directory has a tag that libtiff keeps as it finds it.
  [[nodiscard]] bool has(std::uint32_t tag) const;
  /// The value of a tag of text; empty if there is none.
  [[nodiscard]] std::string_view text(std::uint32_t tag) const;

  /// Throws if the last call failed because libtiff lacks a feature, and otherwise forgets what it said.
  void require_supported();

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
  Notify notify_;
  int short_reads_ = 0;
  int system_error_ = 0;
  // The first of each since the last `require`.
  std::array<char, 256> complaint_{};
  std::array<char, 256> warning_{};
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

/// The offsets of the directories that are pages. It refuses files whose pages libtiff cannot reach.
std::vector<std::uint64_t> list_pages(TiffFile& tiff, const Source& source, const Notify& notify);

/// Tells of what the current page says about its samples that no output will.
void notice_lost_meaning(const TiffFile& tiff, bool in_stack, const Notify& notify);

/// What ImageJ says on the first page.
std::optional<StackLengths> imagej_lengths(const TiffFile& tiff);

/// The sample that marks pixels without data, in GDAL's files.
std::optional<double> no_data_value(const TiffFile& tiff);

std::unique_ptr<Decoder> tiff_decoder(Source& source, const Notify& notify);
std::unique_ptr<Encoder> tiff_encoder(std::FILE* file, const WriteOptions& options);

}  // namespace pixlane::codecs
