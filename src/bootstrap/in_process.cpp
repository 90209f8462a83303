#include "src/bootstrap/in_process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include <belfry/hal/base/error.hpp>
#include <belfry/hal/base/error_channel.hpp>

namespace belfry {

class InProcessJob::InProcessBootstrap final : public Bootstrap {
 public:
  InProcessBootstrap(InProcessJob& job, int rank) : job_(&job), rank_(rank) {}

  [[nodiscard]] Placement placement() const override { return {rank_, job_->size_}; }

  std::vector<std::byte> allgather(std::span<const std::byte> mine) override {
    return job_->allgather(rank_, mine);
  }

  // A copy for each of a thousand PEs is a million parts.
  std::vector<std::byte> allgather_unless_equal(std::span<const std::byte> mine) override {
    const std::vector<std::byte>& all = job_->allgather(rank_, mine);
    return job_->all_equal_ ? std::vector<std::byte>{} : all;
  }

  void end_job(int status, std::string_view cause) override {
    const std::string text = cause.empty()
                                 ? fmt::format("PE {} ended the job with status {}", rank_, status)
                                 : std::string(cause);
    job_->end(status == 0 ? nullptr : std::make_exception_ptr(Error(text)));
  }

  void leave() override {}

 private:
  InProcessJob* job_;
  int rank_;
};

InProcessJob::InProcessJob(int size, std::function<void()> on_end)
    : size_(size), on_end_(std::move(on_end)) {}

std::unique_ptr<Bootstrap> InProcessJob::bootstrap_of(int rank) {
  return std::make_unique<InProcessBootstrap>(*this, rank);
}

void InProcessJob::end(std::exception_ptr cause) {
  {
    const std::scoped_lock lock(mutex_);
    if (ended_.exchange(true)) return;
    cause_ = std::move(cause);
  }
  on_end_();
  hal::scheduler().notify(changed_);
}

void InProcessJob::rethrow_cause() const {
  if (cause_) std::rethrow_exception(cause_);
}

const std::vector<std::byte>& InProcessJob::allgather(int rank, std::span<const std::byte> mine) {
  const std::uint64_t round = rounds_;
  {
    const std::scoped_lock lock(mutex_);
    if (arrived_ == 0) filling_.assign(mine.size() * size_, std::byte{});
    if (filling_.size() != mine.size() * size_) {
      throw Error(fmt::format("PE {} is making a different collective call from the others", rank));
    }
    std::ranges::copy(mine, std::span(filling_).subspan(mine.size() * rank).begin());
    if (++arrived_ == size_) {
      arrived_ = 0;
      std::swap(filling_, gathered_);
      const std::span<const std::byte> rest = std::span(gathered_).subspan(mine.size());
      all_equal_ = std::equal(rest.begin(), rest.end(), gathered_.begin());
      ++rounds_;
      hal::scheduler().notify(changed_);
    }
  }
  hal::wait_until(changed_, [&] { return rounds_ != round || ended_; });
  if (rounds_ == round) hal::abandon_on_host();
  // The next round cannot finish, and so replace this, until this PE joins it.
  return gathered_;
}

}  // namespace belfry
