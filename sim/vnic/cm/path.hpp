// The way between two identifiers, in the forms that software asks for.
#pragma once

#include <infiniband/sa.h>
#include <rdma/ib_user_verbs.h>

#include "sim/vnic/cm/identifier.hpp"

namespace belfry::sim::vnic::cm {

/// The identifier must have a device.
ib_uverbs_ah_attr address_of_peer(const Identifier& id);
/// The two ends' addresses as software named them or, if `as_gids`, as their ports' GIDs.
rdma_ucm_query_addr_resp addresses_of(const Identifier& id, bool as_gids);
/// Nothing until the route has been resolved.
std::optional<ibv_path_data> path_of(const Identifier& id);
/// What moves the identifier's queue pair to `state`. Refuses if that is not known yet.
ib_uverbs_qp_attr attributes_for(const Identifier& id, std::uint32_t state);
/// The sequence number that the identifier asks its peer to begin with.
std::uint32_t first_psn(const Identifier& id);

}  // namespace belfry::sim::vnic::cm
