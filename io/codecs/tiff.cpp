// TIFF, through libtiff: opening a file, and its errors.
#include "io/codecs/tiff.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/words.hpp"

namespace pixlane::codecs {
namespace {

using namespace std::string_view_literals;

bool recognises(std::string_view start) {
  constexpr std::array signatures{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv};
  return std::ranges::count(signatures, start.substr(0, 4)) > 0;
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return text.find(phrase) != text.npos; });
}

// libtiff has no codes for its errors.
void refuse_if_unsupported(const std::string& complaint) {
  if (mentions(core::lowercase(complaint),
               {"not supported", "unsupported", "not implemented", "not configured", "sorry", "cannot handle",
                "can not handle", "improper jpeg data precision"}))
    fail_unsupported(fmt::format("a kind of TIFF that libtiff does not decode ({})", complaint));
}

std::string obstacle(const ImageSpec& spec) {
  return picture_obstacle(
      spec, {.types = {SampleType::f32, SampleType::u8, SampleType::u16, SampleType::i16, SampleType::i32},
             .alpha = true,
             .bands = true});
}

}  // namespace

TiffFile::TiffFile(Source& source, Notify notify) : source_(&source), notify_(std::move(notify)) { open("rm"); }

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
  const std::string warning = complaint.empty() ? warning_.data() : complaint;
  complaint_[0] = warning_[0] = '\0';
  if (std::exchange(short_reads_, 0) > 0) source_->fail_short();
  if (system_error_ != 0) fail_system(system_error_);
  if (succeeded && notify_ && !warning.empty())
    std::exchange(notify_, {})(fmt::format("it is read, though libtiff warns: {}", warning));
  if (succeeded) return;
  if (file_ != nullptr) throw FileError(complaint);
  refuse_if_unsupported(complaint);
  fail_damaged("TIFF", complaint.empty() ? "it cannot be decoded" : complaint);
}

void TiffFile::require_supported() {
  const std::string complaint = complaint_.data();
  complaint_[0] = warning_[0] = '\0';
  short_reads_ = 0;
  refuse_if_unsupported(complaint);
}

bool TiffFile::has(std::uint32_t tag) const {
  for (int index = 0; index < TIFFGetTagListCount(get()); ++index) {
    if (TIFFGetTagListEntry(get(), index) == tag) return true;
  }
  return false;
}

// A tag that libtiff does not know comes with its length, and with whatever type the file says.
std::string_view TiffFile::text(std::uint32_t tag) const {
  const TIFFField* field = has(tag) ? TIFFFindField(get(), tag, TIFF_ASCII) : nullptr;
  const char* value = nullptr;
  if (field == nullptr) return {};
  if (TIFFFieldPassCount(field) == 0) return TIFFGetField(get(), tag, &value) != 0 && value != nullptr ? value : "";
  std::uint32_t length = 0;
  return TIFFGetField(get(), tag, &length, &value) != 0 && value != nullptr
             ? std::string_view(value, strnlen(value, length))
             : "";
}

tmsize_t TiffFile::read(thandle_t self, void* to, tmsize_t count) {
  auto& tiff = *static_cast<TiffFile*>(self);
  if (tiff.file_ != nullptr) return static_cast<tmsize_t>(std::fread(to, 1, count, tiff.file_));
  const auto got = static_cast<tmsize_t>(tiff.source_->read_some(to, count));
  if (got < count) ++tiff.short_reads_;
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

int TiffFile::keep_warning(TIFF* /*tiff*/, void* self, const char* module, const char* format, va_list values) {
  auto& tiff = *static_cast<TiffFile*>(self);
  decltype(warning_) message{};
  std::vsnprintf(message.data(), message.size(), format, values);
  const std::string_view text = message.data();
  // Any program may add tags of its own.
  if (text.starts_with("Unknown field with tag")) return 1;
  // The pixels are all there without a caption that lies past the file's end, but not without their palette.
  const bool shapes_pixels = mentions(
      text, {"ColorMap", "Colormap", "JPEG", "Sample", "YCbCr", "ReferenceBlackWhite", "Offsets", "ByteCounts"});
  if (text.starts_with("IO error") && text.ends_with("tag ignored") && !shapes_pixels && tiff.short_reads_ > 0)
    --tiff.short_reads_;
  // Group 3 starts afresh at each row, so a short one costs no other. Group 4 does not. Of libjpeg's warnings libtiff
  // passes on only the first, so one about a strip's end may hide that blocks are missing.
  const bool loses_rows =
      mentions(text, {"remature end of", "Premature EOF", "bad Huffman", "bad arithmetic", "instead of RST"}) ||
      (text.starts_with("Premature") && module != nullptr && module == "Fax4Decode"sv);
  auto& kept = loses_rows ? tiff.complaint_ : tiff.warning_;
  if (kept[0] == '\0') kept = message;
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
