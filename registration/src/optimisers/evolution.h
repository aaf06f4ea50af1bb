// The evolution strategy with covariance matrix adaptation, with the constants of Hansen and Kern (2004).
#pragma once

#include <vnl/vnl_matrix.h>
#include <vnl/vnl_vector.h>

#include <deque>
#include <functional>

#include "registration/options.h"

namespace voxwarp {

class Evolution {
 public:
  /// It starts at 0.
  Evolution(const DescentOptions& options, int parameters, std::uint32_t key);

  /// One generation. Returns why it should be the last, or nothing.
  std::string breed(const std::function<double(std::span<const double>)>& cost);

  std::span<const double> mean() const { return {mean_.data_block(), mean_.size()}; }
  double sigma() const { return sigma_; }

 private:
  using Vector = vnl_vector<double>;
  struct Child {
    double value;
    Vector normal, step;  ///< A standard normal draw, and the same with the covariance.
  };

  void adapt_covariance(const std::vector<Child>& ranked, const Vector& step, bool stalls);
  std::string reason_to_stop() const;

  const DescentOptions& options_;
  std::uint32_t key_;
  int population_, generation_ = 0;
  double count_;  ///< Of the parameters.
  Vector weights_;
  double parents_;  ///< Their effective number.
  double sigma_;
  Vector mean_, sigma_path_, covariance_path_;
  vnl_matrix<double> covariance_, axes_;
  Vector deviations_;         ///< Along those axes.
  std::deque<double> bests_;  ///< Of the last generations.
};

}  // namespace voxwarp
