// The list of file formats, and choosing one.
#pragma once

#include <string_view>

#include "io/codecs/codec.hpp"

namespace pixlane::codecs {

/// The format that the file's first bytes show. Throws `FileError`, naming the format if it is a well-known other one.
const Codec& codec_to_read(Source& source);

/// The one that `format`, or else the name's extension, asks to have written. Throws `FileError` if there is none.
const Codec& codec_named(const std::filesystem::path& name, const std::string& format);
/// The same, which also throws if the options do not suit it.
const Codec& codec_to_write(std::string_view name, const WriteOptions& options);

}  // namespace pixlane::codecs
