#include "register/transform_files.h"

#include <fmt/core.h>

#include "exchange/itk_transform.h"
#include "file_names.h"
#include "params/chain_files.h"

namespace voxwarp::cli {

TransformFiles::TransformFiles(const RegistrationJob& job, Run& run) : job_(job), run_(run) {
  if (!job.arguments.initial.empty()) check_initial();
  const bool turned =
      !job.fixed.grid.direction.isIdentity(1e-6) || !job.moving.grid.direction.isIdentity(1e-6);
  const bool exchanges =
      job.initial.is_itk || std::any_of(job.files.begin(), job.files.end(),
                                        [](const auto& each) { return !each.outputs.itk_ending.empty(); });
  if (exchanges && turned && !job.first().use_direction_cosines) {
    run.warn(
        {fmt::format("{}: UseDirectionCosines is off, but ITK heeds the directions that these images have, "
                     "so its transform files mean something else there; turn it on",
                     job.files.front().keys.locate("UseDirectionCosines"))});
  }
}

fs::path TransformFiles::file(std::size_t stage, const std::string& tag) const {
  return job_.folder() /
         fmt::format("TransformParameters.{}{}.{}", stage, tag, job_.files[stage].outputs.transform_ending);
}

fs::path TransformFiles::itk_file(std::size_t stage, const std::string& tag) const {
  return file(stage, tag).replace_extension(job_.files[stage].outputs.itk_ending);
}

fs::path TransformFiles::field_file(std::size_t stage) const {
  return file(stage).replace_extension("field.mha");
}

fs::path TransformFiles::initial_copy(std::size_t link) const {
  return job_.folder() / fmt::format("InitialTransform.{}.txt", link);
}

// transformix cannot follow a link to an ITK file, so its links get files of their own.
fs::path TransformFiles::file_before(std::size_t stage) const {
  if (stage > 0) return file(stage - 1);
  return job_.initial.is_itk ? initial_copy(job_.initial.chain.size() - 1) : job_.arguments.initial;
}

std::string TransformFiles::format(const fs::path& path, std::size_t stage, const Link& link,
                                   const fs::path& itk) const {
  return params::format_transform_file(path, link, file_before(stage), job_.fixed.grid,
                                       job_.files[stage].result, itk);
}

// A file that a later one links to is written, whatever it asks for itself.
std::size_t TransformFiles::count() const {
  for (std::size_t stage = job_.files.size(); stage-- > 0;) {
    if (job_.files[stage].write_transform) return stage + 1;
    if (job_.wants(stage, &params::LevelOutputs::transform) ||
        job_.wants(stage, &params::LevelOutputs::transform_each_iteration)) {
      return stage;
    }
  }
  return 0;
}

void TransformFiles::check_initial() const {
  std::vector<fs::path> outputs;
  for (std::size_t stage = 0; stage < job_.files.size(); ++stage)
    outputs.insert(outputs.end(),
                   {file(stage), itk_file(stage), field_file(stage), itk_file(stage, "-Composite")});
  check_initial_survives(job_.initial.files, outputs);
  const Chain& chain = job_.initial.chain;
  if (job_.initial.is_itk && std::any_of(chain.begin(), chain.end(), is_a<FieldLink>)) {
    throw InputError(
        fmt::format("{0}: -t0 takes no ITK file that holds a field; first run voxwarp convert {0} "
                    "initial.txt",
                    job_.arguments.initial.string()));
  }
  // This throws for a path that a transform file cannot carry.
  format(file(0), 0, {LinearLink::identity(LinearKind::translation, job_.fixed.grid.dimension)});
}

const std::string& TransformFiles::text(std::size_t stage, const Link& link) {
  if (!texts_.contains(stage)) texts_.emplace(stage, format(file(stage), stage, link));
  return texts_.at(stage);
}

bool TransformFiles::write_itk(std::size_t stage, const Chain& chain) {
  const Grid& domain = job_.grids.front().fixed;
  const auto write_links = [&](const fs::path& path, const Chain& links) {
    const std::vector<std::string> warnings =
        exchange::write_itk_transform(path, links, domain.dimension, &domain);
    run_.warn(warnings);
    run_.wrote(path);
    return warnings.empty();
  };
  const Chain whole = job_.up_to(stage, chain);
  if (job_.files[stage].outputs.itk_composite) write_links(itk_file(stage, "-Composite"), whole);
  return write_links(itk_file(stage), {{whole.back().shape}});
}

void TransformFiles::write(const Chain& chain) {
  const Timers::Scope timer(run_.timers(), "writing");
  const std::size_t initial_links = job_.initial.chain.size();
  std::vector<io::TextFile> files;
  for (std::size_t link = 0; job_.initial.is_itk && link < initial_links; ++link) {
    files.push_back(
        {initial_copy(link), params::format_transform_file(initial_copy(link), chain[link],
                                                           link > 0 ? initial_copy(link - 1) : fs::path(),
                                                           job_.fixed.grid, job_.first())});
  }
  const std::size_t stages = count();
  std::vector<std::unique_ptr<io::ImageWriter>> fields;
  for (std::size_t stage = 0; stage < stages; ++stage) {
    Link link = chain[initial_links + stage];
    if (auto* field = std::get_if<FieldLink>(&link.shape)) {
      field->file = field_file(stage).string();
      fields.push_back(params::start_field_file(field->file, *field->field));
      run_.wrote(field->file);
    }
    const bool refers = !job_.files[stage].outputs.itk_ending.empty() && write_itk(stage, chain);
    files.push_back(
        {file(stage), refers ? format(file(stage), stage, link, itk_file(stage)) : text(stage, link)});
    texts_.erase(stage);
  }
  for (const auto& field : fields) field->commit();
  io::write_texts(files);
  for (const io::TextFile& each : files) run_.wrote(each.file);

  for (const char* ending : {"txt", "toml"}) {
    const fs::path next = job_.folder() / fmt::format("TransformParameters.{}.{}", stages, ending);
    if (std::error_code absent; stages == 0 || !fs::exists(next, absent)) continue;
    run_.warn(
        {next.string() + " is left from an earlier run, and now links to this run's stages; delete it"});
  }
}

void TransformFiles::write_early(std::size_t stage, const std::string& tag, const Link& link) {
  const Timers::Scope timer(run_.timers(), "writing");
  run_.write_text(file(stage, tag), format(file(stage, tag), stage, link));
}

}  // namespace voxwarp::cli
