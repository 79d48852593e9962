// TIFF, through libtiff: opening a file, and its errors.
#include "io/tiff.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

namespace pixlane::codecs {
namespace {

using namespace std::string_view_literals;

bool recognises(std::string_view start) {
  constexpr std::array signatures{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv};
  return std::ranges::count(signatures, start.substr(0, 4)) > 0;
}

std::string obstacle(const ImageSpec& spec) {
  return picture_obstacle(
      spec,
      {.types = {SampleType::f32, SampleType::u8, SampleType::u16, SampleType::i16}, .alpha = true, .bands = true});
}

}  // namespace

TiffFile::TiffFile(Source& source) : source_(&source) { open("rm"); }

TiffFile::TiffFile(std::FILE* file, bool big) : file_(file) { open(big ? "w8" : "w"); }

void TiffFile::open(const char* mode) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_warning, this);
  tiff_.reset(TIFFClientOpenExt(
      "TIFF", mode, this, read, write, seek, [](thandle_t) { return 0; }, size, nullptr, nullptr, options.get()));
  require(tiff_ != nullptr);
}

void TiffFile::require(bool succeeded) {
  const std::string complaint = complaint_.data();
  complaint_[0] = '\0';
  if (std::exchange(ran_short_, false)) source_->fail_short();
  if (system_error_ != 0) fail_system(system_error_);
  if (succeeded) return;
  if (file_ != nullptr) throw FileError(complaint);
  fail_damaged("TIFF", complaint.empty() ? "it cannot be decoded" : complaint);
}

tmsize_t TiffFile::read(thandle_t self, void* to, tmsize_t count) {
  auto& tiff = *static_cast<TiffFile*>(self);
  if (tiff.file_ != nullptr) return static_cast<tmsize_t>(std::fread(to, 1, count, tiff.file_));
  const auto got = static_cast<tmsize_t>(tiff.source_->read_some(to, count));
  tiff.ran_short_ = tiff.ran_short_ || got < count;
  return got;
}

tmsize_t TiffFile::write(thandle_t self, void* from, tmsize_t count) {
  auto& tiff = *static_cast<TiffFile*>(self);
  if (tiff.file_ == nullptr) return 0;
  const auto written = static_cast<tmsize_t>(std::fwrite(from, 1, count, tiff.file_));
  if (written < count) tiff.system_error_ = errno;
  return written;
}

toff_t TiffFile::seek(thandle_t self, toff_t offset, int origin) {
  auto& tiff = *static_cast<TiffFile*>(self);
  if (tiff.file_ != nullptr) {
    if (fseeko(tiff.file_, static_cast<off_t>(offset), origin) == 0) return ftello(tiff.file_);
    tiff.system_error_ = errno;
    return static_cast<toff_t>(-1);
  }
  Source& source = *tiff.source_;
  source.seek(offset + (origin == SEEK_CUR ? source.position() : origin == SEEK_END ? source.size() : 0));
  return source.position();
}

toff_t TiffFile::size(thandle_t self) {
  const auto& tiff = *static_cast<TiffFile*>(self);
  if (tiff.file_ == nullptr) return tiff.source_->size();
  struct stat status{};
  return std::fflush(tiff.file_) == 0 && fstat(fileno(tiff.file_), &status) == 0 ? status.st_size : 0;
}

int TiffFile::keep_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format, va_list values) {
  auto& kept = static_cast<TiffFile*>(self)->complaint_;
  if (kept[0] == '\0') std::vsnprintf(kept.data(), kept.size(), format, values);
  return 1;  // It is dealt with, so libtiff does not print it.
}

// Most warnings are about tags that do not matter here. Those of the JPEG and fax decoders can mean lost rows.
int TiffFile::keep_warning(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format, va_list values) {
  auto& kept = static_cast<TiffFile*>(self)->complaint_;
  decltype(complaint_) message{};
  std::vsnprintf(message.data(), message.size(), format, values);
  const std::string_view text = message.data();
  const bool lost =
      text.find("remature") != std::string_view::npos || text.find("bad Huffman") != std::string_view::npos;
  if (lost && kept[0] == '\0') kept = message;
  return 1;
}

Codec tiff() {
  return {.name = "TIFF",
          .extensions = {".tif", ".tiff"},
          .recognises = recognises,
          .decoder = tiff_decoder,
          .obstacle = obstacle,
          .encoder = tiff_encoder,
          .compressions = {"none", "deflate", "lzw", "packbits", "zstd"},
          .has_levels = true,
          .pages = Pages::linked};
}

}  // namespace pixlane::codecs
