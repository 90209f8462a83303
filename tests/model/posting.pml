/* The posting protocol of src/include/belfry/detail/queue/{post,publish,owned,complete}.hpp. The
 * inlines are named after the functions there, and each access to a shared word is a step of its own.
 *
 * Memory is sequentially consistent here; the simulator's audit checks the fences. Counters do not
 * wrap; tests/sim crosses their limits. A poll that finds nothing changes nothing, so a spin is
 * modelled as a guard that blocks until a poll would find something, and a lost doorbell or a
 * deadlock shows as an invalid end state.
 *
 * check.cmake picks one of the workloads at the end with -D, and at times a mutant as well, which
 * breaks the protocol to show that the checks can fail.
 */

#define DEPTH 4
#ifdef ONE_LAP_OF_ENDS
#define GROUP_ENDS DEPTH
#else
#define GROUP_ENDS (2 * DEPTH)
#endif
/* The WQEBBs and groups behind a new queue. At one below DEPTH the first two-WQEBB WQE wraps. */
#define FIRST (DEPTH - 1)

/* A Position, with the doorbell token in the spare bit. */
#define POSITION(wqebbs, groups) ((wqebbs) * 64 + (groups))
#define TOKEN 32
#define WQEBB(p) ((p) / 64)
#define TICKET(p) ((p) % 32)
#define PLAIN(p) ((p) & ~TOKEN)
#define MIN(a, b) ((a) < (b) -> (a) : (b))
#define GROUP_END(ticket) group_ends[(ticket) % GROUP_ENDS]

/* Says, once, that the search has come upon a rare case. check.cmake demands each of them. */
#define REACHED(event, condition) \
  if \
  :: condition -> c_code { static int said; if (!said) puts("reached " #event); said = 1; } \
  :: else \
  fi

short reserved = POSITION(FIRST, FIRST);
short completed = POSITION(FIRST, FIRST);
short group_ends[GROUP_ENDS];
byte handover = FIRST;
/* Of a queue that has an owner. */
bool locked;

/* A WQEBB of the ring is 0 once the NIC has finished with it, and else says what it holds. */
#define ONE_WQEBB 1
#define TWO_WQEBBS 2
#define SECOND_HALF 3
#define SIGNALLED 4
byte ring[DEPTH];
byte dbrec = FIRST;
byte doorbell = FIRST;
/* 0: never written. Else 1 + the owner bit. */
byte cqes[DEPTH];

/* The NIC's own: how far it may go, how far it has got, and the number of its next CQE. */
byte limit = FIRST;
byte executed = FIRST;
byte next_cqe = FIRST;

#define OWNER(ticket) (1 + (ticket) / DEPTH % 2)
#define READ_CQE(ticket) (cqes[(ticket) % DEPTH] == OWNER(ticket))

/* A group is one or two lanes, named by the WQEBBs of their WQEs: 12 is a one-WQEBB WQE and then a
 * two-WQEBB one. A wave is one or two groups, which is how group_of() cuts up to four lanes when a
 * run is DEPTH / 2 lanes. */
#define WQEBBS_OF(group) ((group) / 10 + (group) % 10)

#define MISSING(g, done) (WQEBB(end[g]) - WQEBB(done) - DEPTH)
#define SIZE(g) WQEBBS_OF(lanes[g])
#define START(g) (end[g] - POSITION(SIZE(g), 1))
#define GUESS(g, done) \
  MIN((MISSING(g, done) + SIZE(g) - 1) / SIZE(g), TICKET(START(g)) - TICKET(done))
#define POLLED(done, groups) (TICKET(done) + MIN(groups, DEPTH) - 1)
#define AWAITED(done) POLLED(done, TICKET(awaited) - TICKET(done))
/* Whether another call of has_room() would do anything. */
#define WORTH_RETRYING(g) \
  (lanes[g] != 0 && (MISSING(g, completed) <= 0 || \
    (MISSING(g, completed) <= DEPTH && READ_CQE(POLLED(completed, GUESS(g, completed))))))

/* Leaves its result in `done`. */
inline poll() {
  if
  :: d_step { !READ_CQE(ticket) -> ticket = 0 }
  :: READ_CQE(ticket) ->
    d_step {
      found = PLAIN(GROUP_END(ticket));
#ifndef NO_TICKET_CHECK
      if
      :: TICKET(found) != ticket + 1 ->
        /* Or the caller would spin for ever. */
        assert(completed > done);
        REACHED(reused_end, true);
        found = 0
      :: else
      fi;
#endif
      /* No false completion. */
      assert(WQEBB(found) <= executed && TICKET(found) <= next_cqe);
      ticket = 0
    }
    /* The compare-swap loop is an atomic maximum: its failed rounds only read. */
    d_step {
      completed = (found > completed -> found : completed);
      done = (found != 0 -> found : done);
      found = 0
    }
  fi
}

/* The load before the reservation only saves a call that would find room too. The poll of a later
 * CQE that may come first is one that await() could make. */
inline has_room(g) {
  atomic {
    done = completed;
#ifdef NO_ROOM_CHECK
    done = end[g];
#endif
    if
    :: lanes[g] == 0 || MISSING(g, done) <= 0 -> writes[g] = lanes[g] != 0; done = 0
    :: lanes[g] != 0 && MISSING(g, done) > DEPTH -> REACHED(far_behind, true); done = 0
    :: else -> ticket = POLLED(done, GUESS(g, done))
    fi
  }
  if
  :: done == 0
  :: else ->
    poll();
    d_step { writes[g] = MISSING(g, done) <= 0; done = 0 }
  fi
}

inline write_wqebb(what) {
  /* No overwrite of a WQEBB. */
  assert(at < executed + DEPTH && ring[at % DEPTH] == 0);
  ring[at % DEPTH] = what;
  at++
}

inline build_wqe(wqebbs, flags) {
  if
  :: wqebbs == 0
  :: wqebbs == 1 -> write_wqebb(ONE_WQEBB | flags)
  :: wqebbs == 2 -> write_wqebb(TWO_WQEBBS | flags); write_wqebb(SECOND_HALF)
  fi
}

/* One step, since nobody may look at these WQEBBs meanwhile, which the other assertions check. */
inline build_group(g) {
  if
  :: writes[g] ->
    at = WQEBB(START(g));
    build_wqe(lanes[g] / 10, 0);
    build_wqe(lanes[g] % 10, SIGNALLED);
    at = 0
  :: else
  fi
}

inline pass_finished_groups() {
  caught_up = true;
  if
  :: PLAIN(found) <= prefix
  :: PLAIN(found) > prefix && PLAIN(ahead) <= PLAIN(found) -> prefix = PLAIN(found)
  :: else -> prefix = PLAIN(ahead); caught_up = false
  fi;
  found = 0;
  ahead = 0
}

/* Looks two end words ahead. The loads overlap, so either may be served first. */
inline extend_prefix() {
  if
  :: found = GROUP_END(TICKET(prefix));
    atomic { ahead = GROUP_END(TICKET(prefix) + 1); pass_finished_groups() }
  :: ahead = GROUP_END(TICKET(prefix) + 1);
    atomic { found = GROUP_END(TICKET(prefix)); pass_finished_groups() }
  fi
}

inline ring_doorbell() {
  atomic {
    assert(WQEBB(prefix) > dbrec);
    /* No doorbell ahead of a WQE: a NIC may fetch as soon as the record covers it. */
    for (at : dbrec .. WQEBB(prefix) - 1) { assert(at < executed + DEPTH && ring[at % DEPTH] != 0) }
    at = 0;
    REACHED(ringing_for_others, prefix > end[0] && prefix > end[1]);
    REACHED(ringing_on_the_way, !caught_up);
    dbrec = WQEBB(prefix);
    rung = dbrec
  }
  d_step {
    /* Doorbells ascend. */
    assert(WQEBB(prefix) > doorbell);
    doorbell = WQEBB(prefix);
    REACHED(full_ring, doorbell - executed == DEPTH)
  }
}

/* On the way it may ring or not, which covers every threshold. */
inline ring_if_due() {
  if
  :: WQEBB(prefix) > rung -> ring_doorbell()
  :: WQEBB(prefix) == rung || !caught_up
  fi
}

/* No overwrite of an end word that a poller or the doorbell token's holder has yet to read. */
#define GROUP_END_IS_FREE(ticket) ((ticket) - GROUP_ENDS < TICKET(completed))

/* Leaves in `replaced` the end of the group if that had finished, and otherwise 0. */
inline offer_token(to, position, replaced) {
#ifndef AHEAD_WITHOUT_ROOM
  assert(GROUP_END_IS_FREE(to));
#endif
  replaced = (TICKET(GROUP_END(to)) == (to) + 1 -> GROUP_END(to) : 0);
  GROUP_END(to) = (position) | TOKEN
}

/* Leaves the opposite of its result in `holds`. */
inline settle_offer(replaced) {
#ifdef NO_TAKE_BACK
  replaced = 0;
#endif
  holds = replaced != 0;
  REACHED(token_refused, holds);
  if
  :: holds -> GROUP_END(TICKET(replaced) - 1) = replaced
  :: else
  fi;
  replaced = 0
}

/* The loads of `reserved` and `completed` are one step: an older `completed` only finds less room. */
inline leave_token_ahead() {
  atomic {
#ifdef AHEAD_WITHOUT_ROOM
    ticket = TICKET(reserved) - 1
#else
    ticket = (WQEBB(reserved) - WQEBB(completed) <= DEPTH -> TICKET(reserved) - 1 : 0)
#endif
  }
  if
  :: ticket == 0
  :: else ->
    /* Only a holder reads the word while the token is wrongly there, so taking it back is no step. */
    atomic {
      offer_token(ticket, prefix, found);
      settle_offer(found);
      REACHED(token_ahead, !holds);
      ticket = 0
    }
  fi
}

/* A leader whose load of `handover` came too early goes on as one that gets here too early. */
inline claim_if_idle(g) {
  if
  :: lanes[g] != 0 && handover == WQEBB(START(g)) && MISSING(g, completed) <= 0 ->
    assert(GROUP_END(TICKET(START(g))) == (START(g) | TOKEN));
    idle[g] = true;
    offer_token(TICKET(end[g]), end[g], tokens[g]);
    REACHED(idle_but_followed, tokens[g] != 0)
  :: else
  fi
}

/* Leaves in `tokens` the doorbell token if the leader now holds it, and otherwise 0. */
inline publish_group(g) {
  if
  :: !writes[g]
  :: atomic {
      writes[g] && !idle[g] ->
      assert(GROUP_END_IS_FREE(TICKET(START(g))));
#ifdef NO_TOKEN
      tokens[g] = end[g] | TOKEN;
#else
      tokens[g] = (GROUP_END(TICKET(START(g))) & TOKEN -> GROUP_END(TICKET(START(g))) : 0);
#endif
      GROUP_END(TICKET(START(g))) = end[g]
    }
  :: atomic { writes[g] && idle[g] -> GROUP_END(TICKET(START(g))) = end[g]; prefix = end[g]; caught_up = true }
    ring_doorbell();
    atomic {
      handover = rung;
      settle_offer(tokens[g]);
      tokens[g] = (holds -> end[g] | TOKEN : 0);
      idle[g] = false; holds = false; prefix = 0; rung = 0; caught_up = false
    }
  fi
}

/* `prefix` is the token's position. */
inline ring_as_holder() {
  atomic {
#if defined(NO_TOKEN)
    rung = WQEBB(START(0));
#elif defined(NO_HANDOVER)
    rung = WQEBB(prefix);
#else
    handover == WQEBB(prefix) -> rung = handover;
#endif
    holds = true
  }
  do
  :: atomic { !holds -> prefix = 0; rung = 0; caught_up = false; break }
  :: else ->
    extend_prefix();
    atomic {
      if
      :: caught_up -> offer_token(TICKET(prefix), prefix, found)
      :: else
      fi
    }
    ring_if_due();
    if
    :: atomic { caught_up -> settle_offer(found) }
      if
      :: holds -> leave_token_ahead()
      :: else
      fi;
      if
      :: atomic { !holds -> handover = rung }
      :: else
      fi
    :: else
    fi
  od
}

inline reserve(g, group) {
  atomic {
    lanes[g] = group;
    reserved = reserved + POSITION(SIZE(g), 1);
    end[g] = reserved;
    awaited = reserved;
    assert(TICKET(reserved) < TOKEN - 2)
  }
}

inline leave(g) {
  if
  :: writes[g] -> writes[g] = false; lanes[g] = 0; end[g] = 0
  :: else
  fi
}

/* A wave in lockstep is one process: its groups take each part of the loop in turn, and none gets
 * to the next part before all have finished this one. */
inline post(first, second) {
  /* Either leader's add may be served first, and other waves' may come between them. */
  if
  :: reserve(0, first)
  :: atomic { second != 0 -> reserve(1, second) }
  fi;
  if
  :: atomic { lanes[0] == 0 -> reserve(0, first) }
  :: atomic { lanes[1] == 0 && second != 0 -> reserve(1, second) }
  :: else
  fi;
  /* Only the earlier of two groups can find the queue idle. */
  atomic { claim_if_idle(0); claim_if_idle(1) }
  do
  :: has_room(0);
    if
    :: lanes[1] != 0 -> has_room(1)
    :: else
    fi;
#ifdef BLOCK_IN_LOOP
    do
    :: lanes[1] == 0 || writes[1] -> break
    :: !writes[1] && WORTH_RETRYING(1) -> has_room(1)
    od;
#endif
    atomic {
      build_group(0);
      build_group(1);
      REACHED(split_wave, writes[0] && lanes[1] != 0 && !writes[1])
    }
    publish_group(0);
    publish_group(1);
    if
    :: tokens[0] == 0 && tokens[1] == 0
    :: atomic {
        tokens[0] != 0 || tokens[1] != 0 ->
        /* A queue has one token, so one of the two is 0. */
        prefix = PLAIN(tokens[0] | tokens[1]);
        tokens[0] = 0; tokens[1] = 0;
        REACHED(awaited_handover, handover != WQEBB(prefix))
      }
      ring_as_holder()
    fi;
    atomic {
      leave(0);
      leave(1);
      if
      :: lanes[0] == 0 && lanes[1] == 0 -> break
      :: WORTH_RETRYING(0) || WORTH_RETRYING(1)
      fi
    }
  od
}

/* A wave's groups take the lock one after another, so each is a call of its own. */
inline post_owned(group) {
  lanes[0] = group;
  do
  ::
#ifndef NO_LOCK
    atomic { !locked -> locked = true }
#endif
    end[0] = reserved + POSITION(SIZE(0), 1);
    if
    :: MISSING(0, completed) <= 0 -> break
    :: atomic { else -> locked = false; REACHED(lock_given_back, true) }
      WORTH_RETRYING(0);
      has_room(0)
    fi
  od;
  atomic { reserved = end[0]; awaited = reserved; writes[0] = true }
  atomic {
    assert(GROUP_END_IS_FREE(TICKET(START(0))));
    GROUP_END(TICKET(START(0))) = end[0];
    build_group(0);
    prefix = end[0];
    caught_up = true
  }
#ifdef UNLOCK_BEFORE_DOORBELL
  locked = false;
  ring_doorbell();
#else
  ring_doorbell();
  locked = false;
#endif
  atomic { leave(0); prefix = 0; rung = 0; caught_up = false }
}

inline await() {
  do
  :: atomic { completed >= awaited -> break }
  :: d_step {
      completed < awaited && READ_CQE(AWAITED(completed)) ->
      done = completed;
      ticket = AWAITED(done)
    }
    poll();
    atomic {
      if
      :: done >= awaited -> done = 0; break
      :: else -> done = 0
      fi
    }
  od;
  atomic { assert(executed >= WQEBB(awaited)); awaited = 0 }
}

/* A workload gives each poster's calls in order: 0 ends it, AWAIT waits for its last post, and
 * anything else posts a wave. */
#define AWAIT 9999
#define WAVE(first, second) ((second) * 100 + (first))
#if defined(MIXED) || defined(OWNED)
/* Groups of one to four WQEBBs that go round the ring nearly three times. */
#define CALL_0 (step == 0 -> 2 : (step == 1 -> AWAIT : 0))
#define CALL_1 (step == 0 -> 12 : (step == 1 -> AWAIT : (step == 2 -> 1 : 0)))
#define CALL_2 (step == 0 -> 1 : (step == 1 -> 22 : 0))
#elif defined(WAVES)
/* Two waves that each need more than the whole ring. */
#define CALL_0 (step == 0 -> WAVE(22, 12) : (step == 1 -> AWAIT : 0))
#define CALL_1 (step == 0 -> WAVE(21, 2) : 0)
#define CALL_2 (step == 0 -> 1 : (step == 1 -> AWAIT : 0))
#elif defined(CROWD)
/* Small groups, so that several are under way behind the doorbell token's holder. */
#define CALL_0 (step < 2 -> 1 : 0)
#define CALL_1 (step == 0 -> 1 : (step == 1 -> 22 : 0))
#define CALL_2 (step == 0 -> 1 : 0)
#elif defined(LAPS)
/* Enough groups to go round the end words while a poller or the doorbell token's holder stands still. */
#define CALL_0 (step == 0 -> 1 : (step == 1 -> AWAIT : 0))
#define CALL_1 (step < 2 * DEPTH -> 1 : 0)
#define CALL_2 0
#endif
#define CALL (_pid == 1 -> CALL_0 : (_pid == 2 -> CALL_1 : CALL_2))

proctype poster() {
  short end[2], tokens[2], awaited, done, prefix, found, ahead, call;
  byte lanes[2], ticket, at, step, rung;
  bool writes[2], idle[2], holds, caught_up;
  do
  :: d_step { call = CALL; step++ }
    if
    :: call == 0 -> break
    :: call == AWAIT -> await()
#ifdef OWNED
    :: else -> post_owned(call)
#else
    :: else -> post((call % 100), (call / 100))
#endif
    fi
  od
}

/* Sets the queue up as SendQueues does, and then is the NIC. It looks at the record only after a
 * doorbell, and executes one WQE at a time. */
init {
  byte i;
  atomic {
    for (i in group_ends) { group_ends[i] = reserved }
    GROUP_END(FIRST) = reserved | TOKEN;
    run poster(); run poster(); run poster()
  }
  do
  :: d_step { executed == limit && limit < doorbell -> limit = dbrec }
  :: d_step {
      executed < limit ->
      assert(ring[executed % DEPTH] != 0 && ring[executed % DEPTH] != SECOND_HALF);
      if
      :: ring[executed % DEPTH] & SIGNALLED ->
        /* No overwrite of a CQE that is still needed. */
        assert(next_cqe - DEPTH < TICKET(completed));
        REACHED(cq_lap, cqes[next_cqe % DEPTH] != 0);
        cqes[next_cqe % DEPTH] = OWNER(next_cqe);
        next_cqe++
      :: else
      fi;
      if
      :: (ring[executed % DEPTH] & ~SIGNALLED) == TWO_WQEBBS ->
        assert(executed + 1 < limit && ring[(executed + 1) % DEPTH] == SECOND_HALF);
        REACHED(wrapped_wqe, executed % DEPTH == DEPTH - 1);
        ring[executed % DEPTH] = 0;
        executed++
      :: else
      fi;
      ring[executed % DEPTH] = 0;
      executed++
    }
  :: timeout && _nr_pr == 1 -> break
  od;
  /* No doorbell lost: the posters have gone, some without waiting, and yet all is done. */
  assert(executed == WQEBB(reserved) && next_cqe == TICKET(reserved))
}

