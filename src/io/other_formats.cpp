// Formats that people have at hand, and that restride leaves to their own tools.

#include <array>
#include <string_view>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "formats.hpp"

namespace restride::detail::io {
namespace {

using namespace std::string_view_literals;

struct other_format {
  std::int64_t offset;
  std::string_view signature;
  std::string_view description;
  const char* advice;
};

constexpr const char* unpack_advice = "unpack it first";
constexpr const char* hdf5_advice =
    "read it with h5py, and pass that array to restride in Python or save it as .npy";
constexpr const char* image_advice = "read it with Pillow, and save its array as .npy";
constexpr const char* tiff_advice = "read it with tifffile, and save its array as .npy";
constexpr const char* nifti_advice =
    "read it with nibabel, and save its array as .npy; or read it as raw data, with its vox_offset "
    "as `offset`, its extents in reverse as `shape`, and `dtype`";
constexpr const char* wav_advice =
    "read its samples as raw data, with `offset` at their start (often 44), `shape` "
    "FRAMES,CHANNELS "
    "and `dtype`; or read it with soundfile, and save its array as .npy";

constexpr auto other_formats = std::to_array<other_format>({
    {0, "\x1f\x8b", "compressed with gzip", unpack_advice},
    {0, "\xfd\x37zXZ", "compressed with xz", unpack_advice},
    {0, "BZh", "compressed with bzip2", unpack_advice},
    {0, "\x28\xb5\x2f\xfd", "compressed with zstd", unpack_advice},
    {0, "\x04\x22\x4d\x18", "compressed with lz4", unpack_advice},
    {0, "\x89HDF\r\n\x1a\n", "an HDF5 file", hdf5_advice},
    {512, "\x89HDF\r\n\x1a\n", "an HDF5 file", hdf5_advice},  // As MATLAB saves it.
    {0, "II*\0"sv, "a TIFF file", tiff_advice},
    {0, "MM\0*"sv, "a TIFF file", tiff_advice},
    {0, "II+\0"sv, "a TIFF file", tiff_advice},
    {0, "MM\0+"sv, "a TIFF file", tiff_advice},
    {0, "\x89PNG", "a PNG image", image_advice},
    {0, "\xff\xd8\xff", "a JPEG image", image_advice},
    {8, "WAVE", "a WAV file", wav_advice},
    {344, "n+1\0"sv, "a NIfTI file", nifti_advice},
    {4, "n+2\0"sv, "a NIfTI file", nifti_advice},
});

}  // namespace

void refuse_other_formats(const byte_source& file) {
  // A table's header may hold the letters of a later signature, but no zero byte.
  const bool may_be_text = file.read_up_to(0, 1024).find('\0') == std::string::npos;
  for (const auto& [offset, signature, description, advice] : other_formats) {
    if ((offset != 0 && may_be_text) || file.read_up_to(offset, std::ssize(signature)) != signature)
      continue;
    throw io_error{fmt::format("{} is {}", file.subject(), description), advice};
  }
}

}  // namespace restride::detail::io
