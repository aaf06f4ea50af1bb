#include "core/error.h"
#include "exchange/chains.h"
#include "exchange/itk_transform.h"
#include "io/text_file.h"
#include "records.h"
#include "types.h"

namespace voxwarp::exchange {
namespace {

[[noreturn]] void refuse_output(const std::filesystem::path& file, std::string_view problem) {
  throw OutputError(fmt::format("cannot write {}: {}", file.string(), problem));
}

/// Composed links that ITK has types for.
Chain holdable_chain(const std::filesystem::path& file, const Chain& chain, int dimension, const Grid* domain,
                     std::vector<std::string>& warnings) {
  if (chain.empty()) return {{LinearLink::identity(LinearKind::translation, dimension)}};
  std::optional<std::string_view> problem;
  for (const Link& link : chain) {
    if (!problem) problem = obstacle(link);
  }
  if (!problem) {
    if (std::optional<Chain> composed = without_addition(chain, dimension)) return std::move(*composed);
    problem = "these links joined by Add";
  }
  if (domain == nullptr) {
    refuse_output(
        file, fmt::format("ITK cannot hold {}, and there is no grid to sample the transform on", *problem));
  }
  warnings.push_back(
      fmt::format("{}: ITK cannot hold {}, so the transform is written as a displacement field, which is "
                  "exact only at the "
                  "voxels of the output grid",
                  file.string(), *problem));
  return {{sample_field(chain, *domain)}};
}

std::string format_ants_affine(const std::filesystem::path& file, const Chain& chain, int dimension) {
  if (!is_linear(chain))
    refuse_output(file, "a .mat file holds only linear transforms; use .h5, or a displacement field");
  const Point centre = chain.empty() ? Point() : std::get<LinearLink>(chain.front().shape).centre;
  return format_matlab_record(linear_record(affine_link(linear_part(chain), dimension, centre)));
}

void write_records(const std::filesystem::path& file, const std::vector<Record>& records) {
  const std::string ending = extension_of(file);
  const std::string bytes =
      ending == ".h5" || ending == ".hdf5" ? format_hdf5_records(records) : format_text_records(records);
  if (bytes.empty()) refuse_output(file, "HDF5 ran out of memory");
  io::write_text(file, bytes);
}

}  // namespace

std::vector<std::string> write_itk_transform(const std::filesystem::path& file, const Chain& chain,
                                             int dimension, const Grid* domain) {
  const std::string ending = extension_of(file);
  std::vector<std::string> warnings;
  if (ending == ".mat") {
    io::write_text(file, format_ants_affine(file, chain, dimension));
    return warnings;
  }
  const Chain links = holdable_chain(file, chain, dimension, domain, warnings);
  std::vector<Record> records;
  if (links.size() > 1) records.push_back({type_name("Composite", dimension)});
  std::optional<std::string> warning;
  for (auto link = links.rbegin(); link != links.rend(); ++link) {
    const auto* linear = std::get_if<LinearLink>(&link->shape);
    records.push_back(linear != nullptr ? linear_record(*linear) : warping_record(*link, warning));
  }
  if (warning) warnings.push_back(file.string() + ": " + *warning);
  write_records(file, records);
  return warnings;
}

void write_ants_transform(const std::filesystem::path& file, const Chain& chain, int dimension,
                          bool composite, bool single) {
  const std::string ending = extension_of(file);
  if (composite && ending == ".mat") refuse_output(file, "a .mat file holds no composite; use .h5");
  std::vector<Record> records;
  if (composite) records.push_back({type_name("Composite", dimension)});
  std::vector<std::string> no_warnings;
  std::optional<std::string> no_warning;
  const Chain links = holdable_chain(file, chain, dimension, nullptr, no_warnings);
  for (auto link = links.rbegin(); link != links.rend(); ++link) {
    const auto* linear = std::get_if<LinearLink>(&link->shape);
    records.push_back(linear != nullptr ? linear_record(*linear) : warping_record(*link, no_warning));
  }
  constexpr std::string_view kDouble = "_double_";
  for (Record& record : records) {
    if (single) record.type.replace(record.type.find(kDouble), kDouble.size(), "_float_");
  }
  ending == ".mat" ? io::write_text(file, format_matlab_record(records.front(), single))
                   : write_records(file, records);
}

}  // namespace voxwarp::exchange
