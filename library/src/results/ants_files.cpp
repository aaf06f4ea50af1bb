#include "results/ants_files.h"

#include <fmt/core.h>

#include <cstring>

#include "core/parallel.h"
#include "exchange/itk_transform.h"

namespace voxwarp::library {
namespace {

const Grid& grid_of_field(const Link& link) { return std::get<FieldLink>(link.shape).field->grid; }

/// The one transform through which a point passes as it would through `first` and then `second`.
NumberedTransform merged(const NumberedTransform& first, const NumberedTransform& second, Engine& engine) {
  if (const auto* linear = std::get_if<LinearLink>(&first.forward.shape)) {
    const Chain both{first.forward, second.forward};
    const Point centre =
        (linear->kind == LinearKind::translation ? std::get<LinearLink>(second.forward.shape) : *linear)
            .centre;
    return {{affine_link(linear_part(both), linear->dimension, centre)},
            Link{affine_link(inverse_linear_part(both), linear->dimension, centre)},
            "GenericAffine"};
  }
  const Grid& grid = grid_of_field(first.forward);
  const Link forward{FieldLink{engine.field_of({first.forward, second.forward}, grid)}};
  NumberedTransform whole{forward, {}, "Warp"};
  if (first.inverse) whole.inverse = {FieldLink{engine.field_of({*second.inverse, *first.inverse}, grid)}};
  return whole;
}

void write_ants_field(const fs::path& file, const Link& link, const io::SpaceInfo& space) {
  constexpr std::int64_t kVoxelsAtOnce = 1 << 16;
  const Field& field = *std::get<FieldLink>(link.shape).field;
  const int dimension = field.grid.dimension;
  const std::unique_ptr<io::ImageWriter> writer =
      io::open_image(file, {.grid = field.grid, .channels = dimension, .space = space});
  const std::int64_t each = divide_up(kVoxelsAtOnce, field.grid.size[0]) * field.grid.size[0];
  std::vector<float> rows(each * dimension + 4);
  for (std::int64_t first = 0; first < field.grid.count(); first += each) {
    const std::int64_t count = std::min(each, field.grid.count() - first);
    // Each vector is copied with its padding, which the next one overwrites.
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(&rows[i * dimension], &field.vectors[first + i], sizeof(Field::Vector));
    writer->append(std::as_bytes(std::span(rows).first(count * dimension)));
  }
  writer->commit();
}

}  // namespace

Chain forward_chain(const TransformSequence& sequence) {
  Chain chain;
  for (const NumberedTransform& transform : sequence) chain.insert(chain.begin(), transform.forward);
  return chain;
}

std::optional<Chain> inverse_chain(const TransformSequence& sequence) {
  Chain chain;
  for (const NumberedTransform& transform : sequence) {
    if (!transform.inverse) return std::nullopt;
    chain.push_back(*transform.inverse);
  }
  return chain;
}

TransformSequence collapsed(const TransformSequence& sequence, Engine& engine) {
  TransformSequence result;
  for (const NumberedTransform& next : sequence) {
    const bool joins = !result.empty() && result.back().forward.shape.index() == next.forward.shape.index() &&
                       result.back().inverse.has_value() == next.inverse.has_value();
    if (joins) {
      result.back() = merged(next, result.back(), engine);
    } else if (const auto* linear = std::get_if<LinearLink>(&next.forward.shape)) {
      result.push_back(
          merged(next, {{LinearLink::identity(LinearKind::translation, linear->dimension)}}, engine));
    } else {
      result.push_back({next.forward, next.inverse, "Warp"});
    }
  }
  return result;
}

void check_place(const fs::path& file) {
  const fs::path folder = file.has_parent_path() ? file.parent_path() : ".";
  if (std::error_code absent; !fs::is_directory(folder, absent))
    throw OutputError(
        fmt::format("cannot write {}: the folder {} does not exist", file.string(), folder.string()));
  io::check_creatable(file);
}

void write_ants_transforms(const TransformSequence& sequence, const AntsJob& job, int dimension,
                           const io::SpaceInfo& space, Run& run) {
  const Timers::Scope timer(run.timers(), "writing");
  const auto file_named = [&](const std::string& name) {
    run.check_interrupt();
    return fs::path(run.record().files.emplace_back(job.prefix + name));
  };
  const auto write_links = [&](const std::string& name, const Chain& chain) {
    exchange::write_ants_transform(file_named(name), chain, dimension, name.ends_with(".h5"),
                                   job.single_precision);
  };
  if (job.composite) {
    write_links("Composite.h5", forward_chain(sequence));
    if (const std::optional<Chain> back = inverse_chain(sequence)) write_links("InverseComposite.h5", *back);
  }
  for (std::size_t number = 0; number < sequence.size(); ++number) {
    const NumberedTransform& transform = sequence[number];
    if (transform.name.empty() || (job.composite && transform.name != kDerivedName)) continue;
    if (is_a<LinearLink>(transform.forward)) {
      write_links(fmt::format("{}{}.mat", number, transform.name), {transform.forward});
      continue;
    }
    std::vector<fs::path> files{file_named(fmt::format("{}Warp.nii.gz", number))};
    if (transform.inverse) files.push_back(file_named(fmt::format("{}InverseWarp.nii.gz", number)));
    parallel_shares(static_cast<int>(files.size()), [&](int which) {
      write_ants_field(files[which], which == 0 ? transform.forward : *transform.inverse, space);
    });
  }
}

}  // namespace voxwarp::library

namespace voxwarp {

void save_for_ants(const Transform& transform, const fs::path& file, bool composite, bool single_precision) {
  const int dimension = transform.dimension();
  if (!exchange::is_itk_transform_name(file) && !library::format_among(file, {"txt"}))
    throw OutputError(file.string() + ": a transform's name must end in .mat, .h5, .txt or .tfm");
  if (!composite && !transform.is_linear())
    throw InputError(file.string() +
                     ": the transforms are not all linear, so they cannot be written as one affine");
  Chain chain = Internals::of(transform).forward_chain();
  if (!composite) chain = {{affine_link(linear_part(chain), dimension)}};
  exchange::write_ants_transform(file, chain, dimension, composite, single_precision);
}

}  // namespace voxwarp
