// Files that only this user can have written, for contents that will be trusted.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace stanchion {

// Makes the folder for this user alone, unless it exists. A failure shows when the folder is used.
void make_private_folder(const std::filesystem::path& path);

// Readers see the old contents or the new, never a part. The temporary file's name starts with the path. False if the
// file could not be written.
bool write_private_file(const std::filesystem::path& path, std::string_view contents);

// Nothing unless this is a plain file of at most `most_bytes`, which this user owns and no other may read or write.
std::optional<std::string> read_private_file(const std::filesystem::path& path, size_t most_bytes);

}  // namespace stanchion
