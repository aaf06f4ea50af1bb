#include "results/transform_files.h"

#include <fmt/core.h>

#include "exchange/itk_transform.h"
#include "results/transform_export.h"

namespace voxwarp::library {

TransformFiles::TransformFiles(std::vector<params::ParameterFile> files, FrameLayout fixed,
                               const FrameLayout& moving, const LoadedTransform& initial, const Job& job)
    : files_(std::move(files)),
      fixed_(std::move(fixed)),
      folder_(job.folder),
      start_index_(job.start_index),
      initial_links_(initial.stacks.size()) {
  // Programs written for elastix get the keys that they know, and no others.
  if (job.dialect != Dialect::elastix) spaces_ = {moving.stated_frame(), fixed_.space, moving.space};
  if (initial_links_ == 0) return;
  if (initial.file.files.empty()) {
    initial_stem_ = "InitialTransformParameters";
  } else if (initial.is_itk) {
    initial_stem_ = "InitialTransform";
  } else {
    initial_file_ = fs::absolute(initial.file.files.front());
  }
}

std::string TransformFiles::name_with(std::size_t link, const std::string& extension,
                                      const std::string& tag) const {
  return fmt::format("TransformParameters.{}{}.{}", link, tag, extension);
}

std::string TransformFiles::name(std::size_t link, const std::string& tag) const {
  return name_with(link, files_[link].outputs.transform_ending, tag);
}

std::string TransformFiles::format(std::size_t link, const std::string& tag, const Stack& stack,
                                   const std::string& itk) const {
  const fs::path file = folder_ / name(link, tag);
  const fs::path before = link > 0 ? folder_ / name(link - 1)
                          : initial_stem_.empty()
                              ? initial_file_
                              : folder_ / fmt::format("{}.{}.txt", initial_stem_, initial_links_ - 1);
  const params::ResultSettings& result = files_[link].result;
  if (fixed_.is_series) return params::format_stack_file(file, stack, before, fixed_.stated, result, spaces_);
  return params::format_transform_file(file, stack.knots.front(), before, fixed_.stated.stated, result,
                                       itk.empty() ? fs::path() : folder_ / itk, start_index_, spaces_);
}

// A file that a later one links to is written, whatever it asks for itself.
std::size_t TransformFiles::count(std::size_t links) const {
  const auto has_early_files = [](const params::LevelOutputs& level) {
    return level.transform || level.transform_each_iteration;
  };
  for (std::size_t link = links; link-- > 0;) {
    if (files_[link].write_transform) return link + 1;
    if (std::ranges::any_of(files_[link].outputs.levels, has_early_files)) return link;
  }
  return 0;
}

void TransformFiles::check(ResultsFolder& folder) const {
  for (std::size_t link = 0; link < count(files_.size()); ++link) {
    const params::OutputSettings& outputs = files_[link].outputs;
    folder.check(name(link));
    if (outputs.levels.empty()) folder.check(name_with(link, "field.mha"));  // Only a stage has levels.
    if (!outputs.itk_ending.empty()) folder.check(name_with(link, outputs.itk_ending));
    if (outputs.itk_composite) folder.check(name_with(link, outputs.itk_ending, "-Composite"));
  }
  // This throws for a path that a transform file cannot carry.
  format(0, "", {{{LinearLink::identity(LinearKind::translation, fixed_.frame.dimension)}}});
}

const std::string& TransformFiles::final_text(std::size_t link, const Stack& reached) {
  if (!texts_.contains(link)) texts_.emplace(link, format(link, "", reached));
  return texts_.at(link);
}

bool TransformFiles::write_itk(std::size_t link, const StackChain& stacks, ResultsFolder& folder,
                               Warnings& warnings) const {
  const params::OutputSettings& outputs = files_[link].outputs;
  const auto write_links = [&](const std::string& tag, const Chain& links) {
    const Warnings own = exchange::write_itk_transform(folder.stage(name_with(link, outputs.itk_ending, tag)),
                                                       links, fixed_.frame.dimension, &fixed_.frame);
    for (const std::string& warning : own) warnings.push_back(folder.unstaged(warning));
    return own.empty();
  };
  Chain whole = chain_at(stacks, 0);
  whole.resize(initial_links_ + link + 1);
  if (outputs.itk_composite) write_links("-Composite", whole);
  return write_links("", {{whole.back().shape}});
}

Warnings TransformFiles::write(const StackChain& stacks, ResultsFolder& folder) {
  if (std::exchange(folder_, folder.path()) != folder.path()) texts_.clear();
  Warnings warnings;
  if (!initial_stem_.empty()) {
    Chain initial = chain_at(stacks, 0);
    initial.resize(initial_links_);
    stage_chain({folder_ / (initial_stem_ + ".txt"), std::move(initial), fixed_.frame.dimension,
                 fixed_.stated.stated, files_.front().result, spaces_, true},
                folder);
  }
  for (std::size_t link = 0; link < count(stacks.size() - initial_links_); ++link) {
    Stack stack = stacks[initial_links_ + link];
    if (auto* field = std::get_if<FieldLink>(&stack.knots.front().shape)) {
      field->file = (folder_ / name_with(link, "field.mha")).string();
      params::write_field_file(folder.stage(name_with(link, "field.mha")), *field->field);
    }
    const std::string& itk = files_[link].outputs.itk_ending;
    const bool refers = !fixed_.is_series && !itk.empty() && write_itk(link, stacks, folder, warnings);
    folder.write_text(name(link),
                      refers ? format(link, "", stack, name_with(link, itk)) : final_text(link, stack));
    texts_.erase(link);
  }
  return warnings;
}

void TransformFiles::write_early(std::size_t link, const std::string& tag, const Stack& reached,
                                 ResultsFolder& folder) const {
  folder.write_text(name(link, tag), format(link, tag, reached));
}

}  // namespace voxwarp::library
