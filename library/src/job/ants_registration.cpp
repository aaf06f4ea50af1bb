// A registration by ANTs' stages, from its inputs to the files that antsRegistration writes.
#include <fmt/core.h>

#include "exchange/chains.h"
#include "job/image_reading.h"
#include "registration/ants.h"
#include "results/ants_files.h"

namespace voxwarp::library {
namespace {

class AntsRegistration : EngineObserver {
 public:
  AntsRegistration(const AntsJob& job, Run& run) : job_(job), run_(run) {
    if (job.fixed.empty() || job.moving.empty() || job.stages.empty())
      throw UsageError("a registration needs a fixed image, a moving image and a stage");
    const Timers::Scope timer(run.timers(), "reading");
    dimension_ = job.dimension != 0 ? job.dimension : headers_.of(job.fixed.front()).grid.dimension;
    const std::size_t count =
        std::max({job.fixed.size(), job.moving.size(), job.fixed_masks.size(), job.moving_masks.size()});
    for (std::size_t pair = 0; pair < count; ++pair) {
      const auto grid_from = [&](const std::vector<ImageInput>& list, bool is_mask) {
        const ImageInput* input = list.empty() ? nullptr : &list[pair < list.size() ? pair : 0];
        if (is_mask && input != nullptr && input->empty()) input = nullptr;
        uses_.push_back({input});
        return input != nullptr ? std::optional(header(*input).grid) : std::nullopt;
      };
      grids_.push_back({*grid_from(job.fixed, false), *grid_from(job.moving, false),
                        grid_from(job.fixed_masks, true), grid_from(job.moving_masks, true)});
    }
    for (auto start = job.initial.rbegin(); start != job.initial.rend(); ++start) add_start(*start);
  }

  void run() {
    if (!run_.start(outline(), {}, this)) return;
    run_.read([&] { return load_images(uses_, true); });
    std::vector<ImagePair> pairs = loaded_pairs();
    for (const Centring& centring : centrings_) join_centres(centring);
    uses_.clear();

    Engine& engine = run_.engine();
    const Chain initial = forward_chain(sequence_);
    std::vector<InvertibleLink> found = run_ants_stages(pairs, initial, job_.stages, engine.context());
    constexpr std::array kNames{"Translation", "Rigid", "Similarity", "Affine", "Warp", "Warp"};
    for (std::size_t i = 0; i < found.size(); ++i)
      sequence_.push_back(
          {found[i].forward, found[i].inverse, kNames.at(static_cast<std::size_t>(job_.stages[i].model))});
    found.clear();
    if (job_.collapse) sequence_ = collapsed(sequence_, engine);
    const ImagePair first = pairs[first_pair()];
    pairs.clear();

    const Chain forward = forward_chain(sequence_);
    const std::optional<Chain> backward = inverse_chain(sequence_);
    write_ants_transforms(sequence_, job_, dimension_, space_of(job_.fixed), run_);
    write_warped(job_.warped, first.moving, forward, header_of_side(job_.fixed));
    if (backward) {
      write_warped(job_.inverse_warped, first.fixed, *backward, header_of_side(job_.moving));
    } else if (job_.composite || !job_.inverse_warped.empty()) {
      run_.warn(
          {"an initial field has no inverse, so neither an inverse composite nor an inverse image is "
           "written"});
    }
    engine.judge(first, initial, forward);
    run_.result().transforms = {Internals::transform({.chain = forward,
                                                      .dimension = dimension_,
                                                      .from = first.fixed->grid,
                                                      .onto = first.moving->grid,
                                                      .result = {.warp = {.pixel_type = PixelType::float32}},
                                                      .from_space = space_of(job_.fixed),
                                                      .onto_space = space_of(job_.moving)})};
    run_.finish();
  }

 private:
  static constexpr std::size_t kRoles = 4;  ///< The uses of one pair.

  /// A start that has to wait for its images.
  struct Centring {
    AntsStart::Centres centres;
    std::size_t use, number;
  };

  io::ImageHeader header(const ImageInput& input) {
    io::ImageHeader stated = headers_.of(input, io::Frames4D::refused);
    if (stated.grid.dimension == dimension_) return stated;
    throw InputError(fmt::format("{}: the image is {}D, and the registration is {}D", input_name(input),
                                 stated.grid.dimension, dimension_));
  }

  std::size_t first_pair() const { return job_.stages.front().metrics.front().pair; }
  io::ImageHeader header_of_side(const std::vector<ImageInput>& side) {
    return header(side[first_pair() < side.size() ? first_pair() : 0]);
  }
  io::SpaceInfo space_of(const std::vector<ImageInput>& side) { return header_of_side(side).space; }

  void add_start(const AntsStart& start) {
    const Link identity{LinearLink::identity(LinearKind::translation, dimension_)};
    if (!start.fixed.empty() || !start.moving.empty()) {
      centrings_.push_back({start.centres, uses_.size(), sequence_.size()});
      for (const ImageInput* image : {&start.fixed, &start.moving}) {
        header(*image);
        uses_.push_back({image});
      }
      return sequence_.push_back({identity, identity, kDerivedName});
    }
    if (start.transform.empty()) return sequence_.push_back({identity, identity, ""});
    Transform given =
        start.transform.transform ? *start.transform.transform : Transform::load(start.transform.file);
    const std::string name =
        start.transform.transform ? "an initial transform" : start.transform.file.string();
    if (given.dimension() != dimension_)
      throw InputError(fmt::format("{}: the transform is {}D, and the registration is {}D", name,
                                   given.dimension(), dimension_));
    if (start.inverse && !given.is_linear())
      throw InputError(name + ": only a linear transform can be inverted here");
    if (start.inverse) given = given.inverse();
    run_.warn(Internals::of(given).warnings);
    add_links(Internals::of(given).forward_chain());
  }

  /// ANTs' files hold linear transforms and fields. Any other chain is sampled on the fixed image's grid.
  void add_links(const Chain& given) {
    std::optional<Chain> chain = exchange::without_addition(given, dimension_);
    const auto is_held = [](const Link& link) {
      return is_a<LinearLink>(link) || (is_a<FieldLink>(link) && std::get<FieldLink>(link.shape).order == 1);
    };
    if (!chain || !std::ranges::all_of(*chain, is_held))
      chain = {{exchange::sample_field(given, grids_.front().fixed)}};
    for (auto link = chain->rbegin(); link != chain->rend(); ++link) {
      sequence_.push_back({*link, {}, ""});
      if (const auto* linear = std::get_if<LinearLink>(&link->shape))
        sequence_.back().inverse = {affine_link(inverse_linear_part({*link}), dimension_, linear->centre)};
    }
  }

  /// ANTs casts a mask to bytes. Here that rounds, so a voxel is inside from one half up.
  std::vector<ImagePair> loaded_pairs() const {
    std::map<const Image*, std::shared_ptr<const Mask>> masks{{nullptr, nullptr}};
    const auto mask_of = [&](const Image* image) {
      if (masks.contains(image)) return masks[image];
      Image inside(image->grid);
      std::ranges::transform(image->voxels.span(), inside.voxels.data(),
                             [](float value) { return value >= 0.5F ? 1.0F : 0.0F; });
      return masks[image] = std::make_shared<Mask>(inside);
    };
    std::vector<ImagePair> pairs;
    for (std::size_t at = 0; at < kRoles * grids_.size(); at += kRoles)
      pairs.push_back({uses_[at].image, uses_[at + 1].image, mask_of(uses_[at + 2].image.get()),
                       mask_of(uses_[at + 3].image.get())});
    return pairs;
  }

  void join_centres(const Centring& centring) {
    const Image &fixed = *uses_[centring.use].image, &moving = *uses_[centring.use + 1].image;
    std::array centres{fixed.grid.origin, moving.grid.origin};
    if (centring.centres == AntsStart::Centres::of_grids)
      centres = {fixed.grid.centre(), moving.grid.centre()};
    if (centring.centres == AntsStart::Centres::of_mass) centres = centres_of_mass(fixed, moving);
    const auto shift_by = [&](const Vec3& shift) {
      LinearLink link = LinearLink::identity(LinearKind::euler, dimension_);
      link.centre = centres[0];
      std::copy_n(shift.data(), dimension_, link.parameters.begin() + link.translation_index());
      return Link{link};
    };
    sequence_[centring.number].forward = shift_by(centres[1].mm - centres[0].mm);
    sequence_[centring.number].inverse = shift_by(centres[0].mm - centres[1].mm);
  }

  static io::ImageHeader image_header(const fs::path& file, const io::ImageHeader& like) {
    io::ImageHeader made{.grid = like.grid, .space = like.space};
    made.pixel_type = io::storable_type(file, made);
    return made;
  }

  /// Also refuses now what could not be written after the run.
  std::vector<Operation> outline() {
    const RegistrationOutline outline = outline_ants(grids_, forward_chain(sequence_), job_.stages);
    std::vector<Operation> operations = outline.operations();
    check_place(job_.prefix + (job_.composite ? "Composite.h5" : "0GenericAffine.mat"));
    const io::ImageHeader fixed = header_of_side(job_.fixed), moving = header_of_side(job_.moving);
    const auto plan = [&](const fs::path& file, const io::ImageHeader& onto, const io::ImageHeader& from) {
      if (file.empty()) return;
      const io::ImageHeader made = image_header(file, onto);
      io::check_writable(file, made);
      check_place(file);
      if (const std::optional<std::string> lost = io::lost_geometry(file, made)) run_.warn({*lost});
      operations.push_back(outline_warp(
          file.string(), {onto.grid, outline.shapes, ResampleOutput::image, from.grid, interpolation()},
          (onto.grid.count() + from.grid.count()) * kFloatBytes));
    };
    plan(job_.warped, fixed, moving);
    plan(job_.inverse_warped, moving, fixed);
    return operations;
  }

  Interpolation interpolation() const {
    return interpolation_of(job_.warp.interpolator.value_or(Interpolator::linear), job_.warp.kernel);
  }

  void write_warped(const fs::path& file, const std::shared_ptr<const Image>& image, const Chain& chain,
                    const io::ImageHeader& like) {
    if (file.empty()) return;
    const io::ImageHeader made = image_header(file, like);
    const std::unique_ptr<io::ImageWriter> writer = io::open_image(file, made);
    run_.engine().warp({file.string(),
                        made.grid,
                        chain,
                        ResampleOutput::image,
                        image,
                        {interpolation(), job_.warp.outside.value_or(0), made.pixel_type}},
                       *writer);
    const Timers::Scope timer(run_.timers(), "writing");
    writer->commit();
    run_.record().files.push_back(file.string());
    run_.advance();
  }

  Detail level_started(LevelId id) override {
    if (!run_.observer().follows_levels()) return Detail::none;
    run_.observer().level_started(id.stage, id.level, "");
    return Detail::rows;
  }

  void iterated(LevelId /*id*/, std::span<const IterationRow> rows, const Link* /*reached*/) override {
    for (const IterationRow& row : rows)
      run_.observer().iterated({{row.number, row.value, row.step, 0, row.convergence}}, "");
  }

  void level_ended(LevelId id, const Link& /*reached*/, const LevelSummary& summary) override {
    if (!run_.observer().follows_levels()) return;
    run_.observer().level_ended(summary.stop_reason);
    if (id.level + 1 == std::ssize(job_.stages[id.stage].levels))
      run_.observer().stage_ended("", summary.metric);
  }

  const AntsJob& job_;
  Run& run_;
  HeaderCache headers_;
  int dimension_ = 3;
  std::vector<ImageUse> uses_;  ///< Those of each pair, and then those of the centrings.
  std::vector<PairGrids> grids_;
  std::vector<Centring> centrings_;
  TransformSequence sequence_;
};

}  // namespace
}  // namespace voxwarp::library

namespace voxwarp {

Result Context::run_ants(const AntsJob& job, Observer* observer) {
  return library::Run::perform(*this, "register", observer, nullptr,
                               [&](library::Run& run) { library::AntsRegistration(job, run).run(); });
}

}  // namespace voxwarp
