// libmlx5 as an independent checker of the wire format: it and our builder get the same random
// requests, and their rings must hold the same bytes.
#include <endian.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>

#include <belfry/detail/queue/build.hpp>

#include "tests/vnic/rig.hpp"

namespace belfry::test::differential_test {
namespace {

namespace mlx5 = hal::mlx5;

enum class Kind : std::uint8_t { write, read, inline_write, value, fetch_add, compare_swap };

class CheckerHooks {
 public:
  CheckerHooks(bool dc, std::uint64_t seed) : random_(seed), dc_(dc) {
    queue_ = dc ? host_.make_dci() : host_.make_rc();
    // In the error state the device flushes whatever is posted, so any address and key will do.
    if (!dc) connect(queue_, attributes_for(host_.card(queue_)));
    REQUIRE(move(queue_, {}, IBV_QPS_ERR, IBV_QP_STATE) == 0);
    mlx5dv_obj objects{};
    objects.qp = {queue_, &theirs_};
    REQUIRE(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP) == 0);
    ours_.resize(std::size_t{theirs_.sq.wqe_cnt} * mlx5::segments_per_wqebb);
    pair_.ring = ours_.data();
    pair_.qpn = queue_->qp_num;
    pair_.depth = theirs_.sq.wqe_cnt;
  }

  /// Gives whether the WQE ran over the end of the ring.
  bool compare(Kind kind) {
    // libmlx5 leaves unused bytes as they were, and our builder clears them.
    std::memset(theirs_.sq.buf, 0, ours_.size() * sizeof(mlx5::Segment));
    std::ranges::fill(ours_, mlx5::Segment{});
    draw(kind);
    if (dc_) {
      post_dc(kind);
    } else {
      post_rc(kind);
    }
    const std::uint32_t wqebbs = (build(kind) + 3) / 4;
    const auto* their_bytes = static_cast<const std::uint8_t*>(theirs_.sq.buf);
    const auto* our_bytes = reinterpret_cast<const std::uint8_t*>(ours_.data());
    const std::size_t size = ours_.size() * sizeof(mlx5::Segment);
    const auto first_difference = static_cast<std::size_t>(
        std::mismatch(our_bytes, our_bytes + size, their_bytes).first - our_bytes);
    INFO("kind ", static_cast<int>(kind), " at WQEBB ", wqebb_, ", ", bytes_, " bytes");
    REQUIRE(first_difference == size);
    const bool wrapped = wqebb_ % pair_.depth + wqebbs > pair_.depth;
    wqebb_ += wqebbs;
    REQUIRE(be32toh(theirs_.dbrec[MLX5_SND_DBR]) == (wqebb_ & 0xffff));
    state_of(queue_);  // A command returns only when the device has caught up.
    REQUIRE(host_.await().status == IBV_WC_WR_FLUSH_ERR);
    return wrapped;
  }

  /// In the ring's last WQEBB it is the kind that can run over the end.
  Kind next_kind() {
    return (wqebb_ + 1) % pair_.depth == 0 ? Kind::inline_write : static_cast<Kind>(random_() % 6);
  }

 private:
  std::uint32_t random32() { return static_cast<std::uint32_t>(random_()); }
  [[nodiscard]] std::uint32_t vector_segments() const { return dc_ ? 3 : 0; }

  void draw(Kind kind) {
    signalled_ = random_() % 2 == 0;
    remote_ = {random_(), mlx5::Be32(random32())};
    local_ = {random_(), mlx5::Be32(random32())};
    value_ = random_();
    compare_ = random_();
    data_ = host_.memory + random_() % 1000;
    bytes_ = 8;
    if (kind == Kind::write || kind == Kind::read) bytes_ = random32() % (1U << 30) + 1;
    if (kind == Kind::inline_write)
      bytes_ = random32() % detail::InlineBody::capacity(vector_segments()) + 1;
    if (kind == Kind::value) {
      bytes_ = 1U << random_() % 4;
      value_ = 0;
      std::memcpy(&value_, data_, bytes_);
    }
  }

  void post_rc(Kind kind) {
    const bool is_inline = kind == Kind::inline_write || kind == Kind::value;
    ibv_sge buffer{is_inline ? reinterpret_cast<std::uintptr_t>(data_) : local_.address, bytes_,
                   local_.key.host()};
    ibv_send_wr request{};
    request.sg_list = &buffer;
    request.num_sge = 1;
    request.send_flags = (signalled_ ? IBV_SEND_SIGNALED : 0) | (is_inline ? IBV_SEND_INLINE : 0);
    if (kind == Kind::fetch_add) {
      request.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
      request.wr.atomic = {remote_.address, value_, 0, remote_.key.host()};
    } else if (kind == Kind::compare_swap) {
      request.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
      request.wr.atomic = {remote_.address, compare_, value_, remote_.key.host()};
    } else {
      request.opcode = kind == Kind::read ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE;
      request.wr.rdma = {remote_.address, remote_.key.host()};
    }
    ibv_send_wr* refused = nullptr;
    REQUIRE(ibv_post_send(queue_, &request, &refused) == 0);
  }

  void post_dc(Kind kind) {
    ibv_ah_attr address = host_.address;
    address.sl = random_() % 8;
    address.dlid = static_cast<std::uint16_t>(random_());
    ibv_ah* handle = host_.make_address(address);
    const std::uint32_t target = random32() >> 8;
    const std::uint64_t key = random_();

    // As a backend makes a vector: the handle's, with the target's number and key put in.
    mlx5dv_ah exposed{};
    mlx5dv_obj objects{};
    objects.ah = {handle, &exposed};
    REQUIRE(mlx5dv_init_obj(&objects, MLX5DV_OBJ_AH) == 0);
    mlx5_wqe_av vector = *exposed.av;
    vector.key.dc_key = htobe64(key);
    vector.dqp_dct = htobe32(target | MLX5_EXTENDED_UD_AV);
    vector_ = std::bit_cast<mlx5::AddressVector>(vector);

    ibv_qp_ex* queue = ibv_qp_to_qp_ex(queue_);
    ibv_wr_start(queue);
    queue->wr_flags = signalled_ ? IBV_SEND_SIGNALED : 0;
    const std::uint32_t rkey = remote_.key.host();
    switch (kind) {
      case Kind::read: ibv_wr_rdma_read(queue, rkey, remote_.address); break;
      case Kind::fetch_add: ibv_wr_atomic_fetch_add(queue, rkey, remote_.address, value_); break;
      case Kind::compare_swap:
        ibv_wr_atomic_cmp_swp(queue, rkey, remote_.address, compare_, value_);
        break;
      default: ibv_wr_rdma_write(queue, rkey, remote_.address);
    }
    mlx5dv_wr_set_dc_addr(mlx5dv_qp_ex_from_ibv_qp_ex(queue), handle, target, key);
    if (kind == Kind::inline_write || kind == Kind::value) {
      ibv_wr_set_inline_data(queue, data_, bytes_);
    } else {
      ibv_wr_set_sge(queue, local_.key.host(), local_.address, bytes_);
    }
    REQUIRE(ibv_wr_complete(queue) == 0);
  }

  /// Gives the number of segments.
  std::uint32_t build(Kind kind) {
    const detail::Destination to{remote_, &vector_, vector_segments()};
    const auto with = [&](const auto& body) {
      detail::build_wqe(pair_, wqebb_, signalled_, to, body);
      return detail::wqe_segments(to, body);
    };
    using Atomic = detail::AtomicBody<std::uint64_t>;
    switch (kind) {
      case Kind::write: return with(detail::TransferBody{detail::Direction::put, local_, bytes_});
      case Kind::read: return with(detail::TransferBody{detail::Direction::get, local_, bytes_});
      case Kind::inline_write:
        return with(detail::InlineBody(reinterpret_cast<std::byte*>(data_), bytes_));
      case Kind::value: return with(detail::ValueBody{value_, bytes_});
      case Kind::fetch_add: return with(Atomic(detail::AtomicOp::add, value_, compare_, local_));
      case Kind::compare_swap: break;
    }
    return with(Atomic(detail::AtomicOp::compare_swap, value_, compare_, local_));
  }

  std::mt19937_64 random_;
  bool dc_;
  Host host_;
  ibv_qp* queue_;
  mlx5dv_qp theirs_{};
  std::vector<mlx5::Segment> ours_;
  hal::QueuePair pair_{};
  std::uint32_t wqebb_ = 0;

  // The request in hand.
  bool signalled_ = false;
  detail::NicAddress remote_{};
  detail::NicAddress local_{};
  mlx5::AddressVector vector_{};
  std::uint64_t value_ = 0;
  std::uint64_t compare_ = 0;
  std::uint8_t* data_ = nullptr;
  std::uint32_t bytes_ = 0;
};

TEST_CASE("libmlx5 and the builder write the same bytes for the same requests") {
  for (const bool dc : {false, true}) {
    CAPTURE(dc);
    CheckerHooks checker(dc, 20240611);
    int wrapped = 0;
    for (int i = 0; i < 2000; ++i) wrapped += checker.compare(checker.next_kind());
    // With the full address vector every WQE takes two WQEBBs, so none can straddle the end.
    CHECK((wrapped > 0) == !dc);
  }
}

}  // namespace
}  // namespace belfry::test::differential_test
