// TIFF, through libtiff: opening a file, and its errors.
#include "io/codecs/tiff/file.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/words.hpp"

namespace pixlane::codecs {
namespace {

using namespace std::string_view_literals;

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

}  // namespace

TiffFile::TiffFile(Source& source, Notify notify) : source_(&source), notify_(std::move(notify)) { open("rm"); }

TiffFile::TiffFile(std::FILE* file, bool big) : file_(file) { open(big ? "w8" : "w"); }

TiffFile::TiffFile(std::vector<std::byte>& memory) : memory_(&memory) { open("w"); }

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
  if (source_ == nullptr) throw FileError(complaint);
  refuse_if_unsupported(complaint);
  fail_damaged("TIFF", complaint.empty() ? "it cannot be decoded" : complaint);
}

void TiffFile::require_supported() {
  const std::string complaint = complaint_.data();
  forget_complaints();
  refuse_if_unsupported(complaint);
}

void TiffFile::forget_complaints() {
  complaint_[0] = warning_[0] = '\0';
  short_reads_ = 0;
}

bool TiffFile::has(std::uint32_t tag) const {
  for (int index = 0; index < TIFFGetTagListCount(get()); ++index) {
    if (TIFFGetTagListEntry(get(), index) == tag) return true;
  }
  return false;
}

// A tag that libtiff does not know comes with its length, and with whatever type the file says.
std::pair<const void*, std::size_t> TiffFile::values_of(std::uint32_t tag, TIFFDataType type) const {
  const TIFFField* field = has(tag) ? TIFFFindField(get(), tag, type) : nullptr;
  const char* values = nullptr;
  if (field == nullptr) return {};
  const auto counted = [&](auto count) {
    const bool found = TIFFGetField(get(), tag, &count, &values) != 0 && values != nullptr;
    return std::pair<const void*, std::size_t>(values, found ? count : 0);
  };
  if (TIFFFieldPassCount(field) != 0)
    return TIFFFieldReadCount(field) == TIFF_VARIABLE2 ? counted(std::uint32_t{}) : counted(std::uint16_t{});
  if (type != TIFF_ASCII || TIFFGetField(get(), tag, &values) == 0 || values == nullptr) return {};
  return {values, std::strlen(values)};
}

std::string_view TiffFile::text(std::uint32_t tag) const {
  const auto [values, count] = values_of(tag, TIFF_ASCII);
  const std::string_view all(static_cast<const char*>(values), count);
  return all.substr(0, all.find('\0'));
}

// Each new directory forgets the tags that libtiff was told of.
void TiffFile::set_values(std::uint32_t tag, TIFFDataType type, const void* values, std::size_t count) {
  static std::array<char, 4> name{"tag"};
  const TIFFFieldInfo info{tag, TIFF_VARIABLE2, TIFF_VARIABLE2, type, FIELD_CUSTOM, 1, 1, name.data()};
  if (TIFFFindField(get(), tag, TIFF_ANY) == nullptr) require(TIFFMergeFieldInfo(get(), &info, 1) == 0);
  TIFFFieldPassCount(TIFFFieldWithTag(get(), tag)) != 0 ? set(tag, static_cast<std::uint32_t>(count), values)
                                                        : set(tag, values);
}

tmsize_t TiffFile::read(thandle_t self, void* to, tmsize_t count) {
  auto& tiff = *static_cast<TiffFile*>(self);
  if (tiff.file_ != nullptr) return static_cast<tmsize_t>(std::fread(to, 1, count, tiff.file_));
  if (tiff.memory_ != nullptr) return 0;
  const auto got = static_cast<tmsize_t>(tiff.source_->read_at(tiff.position_, to, count));
  tiff.position_ += got;
  if (got < count) ++tiff.short_reads_;
  return got;
}

tmsize_t TiffFile::write(thandle_t self, void* from, tmsize_t count) {
  auto& tiff = *static_cast<TiffFile*>(self);
  if (tiff.source_ != nullptr) return 0;
  if (tiff.file_ != nullptr) {
    const auto written = static_cast<tmsize_t>(std::fwrite(from, 1, count, tiff.file_));
    if (written < count) tiff.system_error_ = errno;
    return written;
  }
  try {
    tiff.memory_->resize(std::max<std::size_t>(tiff.memory_->size(), tiff.position_ + count));
  } catch (const std::bad_alloc&) {
    tiff.system_error_ = ENOMEM;
    return 0;
  }
  std::copy_n(static_cast<const std::byte*>(from), count, tiff.memory_->data() + tiff.position_);
  tiff.position_ += count;
  return count;
}

toff_t TiffFile::seek(thandle_t self, toff_t offset, int origin) {
  auto& tiff = *static_cast<TiffFile*>(self);
  if (tiff.file_ == nullptr)
    return tiff.position_ = offset + (origin == SEEK_CUR ? tiff.position_ : origin == SEEK_END ? size(self) : 0);
  if (fseeko(tiff.file_, static_cast<off_t>(offset), origin) == 0) return ftello(tiff.file_);
  tiff.system_error_ = errno;
  return static_cast<toff_t>(-1);
}

toff_t TiffFile::size(thandle_t self) {
  const auto& tiff = *static_cast<TiffFile*>(self);
  if (tiff.file_ == nullptr) return tiff.source_ != nullptr ? tiff.source_->size() : tiff.memory_->size();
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

}  // namespace pixlane::codecs
