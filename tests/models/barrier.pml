/* Snapshots of a Runtime with a sink and an ordered merge: runtime/snapshot/barrier.hpp, and the
 * functions that the inlines below are named after.
 *
 * Every worker, and the merge, fixes its state with just the chunks that came before the cuts. One
 * thread at a time has a producer's state, or the merge's turn. Every chunk is merged in order,
 * and every snapshot ends.
 *
 * It relies on the other models: a lane is three counts, and a worker tests its condition and falls
 * asleep in one step. With SLICES, each copy of state may take a second slice.
 *
 * check: -DPRODUCERS=1 -DWORKERS=1 -DPUSHES=2 -DBARRIERS=2 -DSLICES
 * fault: WORKER_IGNORES_EPOCH WORKER_LEAVES_OLD_PARCELS MERGE_LEAVES_OLD_PARCELS
 * fault: LAST_CUT_IS_SILENT NO_DELIVER_AT_BARRIER ENTER_IGNORES_HOLDER
 * check: -DPRODUCERS=2 -DWORKERS=1 -DPUSHES=1 -DBARRIERS=1
 * check: -DPRODUCERS=1 -DWORKERS=2 -DPUSHES=1 -DBARRIERS=1 -DSLICES
 * fault: TURN_DOES_NOT_LOOK_AGAIN MERGE_COPY_IS_SILENT
 * large: -DPRODUCERS=1 -DWORKERS=2 -DPUSHES=2 -DBARRIERS=1
 * fault: MERGE_IGNORES_EPOCH
 */

#define CAPACITY 2
#define LANES (PRODUCERS * WORKERS)
#define lane(p, w) ((p) * WORKERS + (w))
#define parcel(l, number) parcels[(l) * CAPACITY + (number) % CAPACITY]

/* There are one or two of each, so that a test of all can be an expression. */
#define every_worker(test, p) (test(lane(p, 0)) && test(lane(p, WORKERS - 1)))
#define every_lane(test) (every_worker(test, 0) && every_worker(test, PRODUCERS - 1))

/* Gate */
#define INSIDE 1
#define WANTED 4
#define HELD 8
byte gate[PRODUCERS];

/* Barrier */
byte opened, published, uncut, unfinished;

/* Producer and Channel */
byte producer_epoch[PRODUCERS], position[PRODUCERS], position_at_cut[PRODUCERS];
bool producer_copying[PRODUCERS], in_use[PRODUCERS];
byte sent[LANES], answered[LANES], released[LANES], sent_before_cut[LANES];
typedef Parcel { byte epoch, chunk, parts }
Parcel parcels[LANES * CAPACITY];

/* Worker */
bool asleep[WORKERS];

/* Outlet */
byte requests, merge_epoch, merged[PRODUCERS];
bool merge_copying, merging;

byte threads_done;
hidden byte i;  /* Only within a d_step. */

inline finish() { d_step { assert(unfinished > 0); unfinished-- } }

inline begin_copy(copying) {
  if
#ifdef SLICES
  :: copying = true
#endif
  :: copying = false
  fi
}

/* ---- Producers, and the snapshots' thread ---- */

inline use(p) { assert(!in_use[p]); in_use[p] = true }
inline try_hold(p) { d_step { gate[p] == WANTED -> gate[p] = WANTED | HELD; use(p) } }

inline cut(p) {
  if
  :: atomic { producer_epoch[p] != opened ->
      d_step {
        producer_epoch[p] = opened
        position_at_cut[p] = position[p]
        for (i : 0 .. WORKERS - 1) { sent_before_cut[lane(p, i)] = sent[lane(p, i)] }
        uncut--
        last = uncut == 0
      }
      begin_copy(producer_copying[p])
    }
    if
    :: d_step { last -> published = opened; last = false }
#ifndef LAST_CUT_IS_SILENT
      asleep[0] = false
      asleep[WORKERS - 1] = false
#endif
    :: else
    fi
  :: else
  fi
}

inline help_snapshot(p) {
  cut(p)
  if
  :: d_step { producer_copying[p] ->
      producer_copying[p] = false; in_use[p] = false; gate[p] = gate[p] & ~HELD }
  :: d_step { !producer_copying[p] -> in_use[p] = false; gate[p] = gate[p] & ~(HELD | WANTED) }
    finish()
  fi
}

inline send_parcel(p, w, parts_in_all) {
  d_step {
    parcel(lane(p, w), sent[lane(p, w)]).epoch = producer_epoch[p]
    parcel(lane(p, w), sent[lane(p, w)]).chunk = position[p]
    parcel(lane(p, w), sent[lane(p, w)]).parts = parts_in_all
    sent[lane(p, w)]++
  }
  asleep[w] = false
}

#define has_room(l) (sent[l] - released[l] < CAPACITY)

proctype producer(byte p) {
  bool wanted, last;
  do
  :: d_step { position[p] < PUSHES -> gate[p] = gate[p] + INSIDE }
    d_step {
#ifndef ENTER_IGNORES_HOLDER
      !(gate[p] & HELD)
#endif
      use(p)
      wanted = (gate[p] & WANTED) != 0
    }
    if
    :: wanted -> cut(p)
    :: else
    fi
    every_worker(has_room, p)
    if
    :: send_parcel(p, 0, 1)
#if WORKERS == 2
    :: send_parcel(p, 1, 1)
    :: send_parcel(p, 0, 2); send_parcel(p, 1, 2)
#endif
    fi
    d_step {
      position[p]++
      in_use[p] = false
      wanted = (gate[p] & WANTED) != 0
      gate[p] = gate[p] - INSIDE
    }
    if
    :: wanted ->
      if
      :: try_hold(p); help_snapshot(p)
      :: gate[p] != WANTED
      fi
    :: else
    fi
  :: d_step { position[p] == PUSHES -> threads_done++ }; break
  od
}

/* It naps with a timeout, so it comes round to whatever it can do. */
proctype coordinator() {
  bool last;
  do
  :: d_step { opened < BARRIERS -> opened++; uncut = PRODUCERS; unfinished = PRODUCERS + WORKERS + 2 }
    gate[0] = gate[0] | WANTED
#if PRODUCERS == 2
    gate[1] = gate[1] | WANTED
#endif
    do
    :: try_hold(0); help_snapshot(0)
#if PRODUCERS == 2
    :: try_hold(1); help_snapshot(1)
#endif
    :: unfinished == 0 -> break
    od
  :: d_step { opened == BARRIERS -> threads_done++ }; break
  od
}

/* ---- The merge ---- */

#ifdef MERGE_LEAVES_OLD_PARCELS
#define is_past_cut(l) true
#else
#define is_past_cut(l) (released[l] >= sent_before_cut[l])
#endif
#ifdef MERGE_IGNORES_EPOCH
#define is_of_merge_epoch(l) true
#else
#define is_of_merge_epoch(l) (parcel(l, released[l]).epoch == merge_epoch)
#endif
#define is_next(l) (answered[l] > released[l] && is_of_merge_epoch(l) && \
                    parcel(l, released[l]).chunk == merged[(l) / WORKERS])
#define is_alone(l) (is_next(l) && parcel(l, released[l]).parts == 1)
#define gathers(p) (is_alone(lane(p, 0)) || is_alone(lane(p, WORKERS - 1)) || every_worker(is_next, p))

inline pass_barrier() {
  atomic {
    d_step {
      merge_epoch = published
      for (i : 0 .. PRODUCERS - 1) { assert(merged[i] == position_at_cut[i]) }
      skip
    }
    begin_copy(merge_copying)
  }
  if
  :: merge_copying ->
#ifdef MERGE_COPY_IS_SILENT
    skip
#else
    asleep[0] = false
#endif
  :: else -> finish()
  fi
  finish()  /* tell_of_barrier() */
}

inline step(p) {
  if
  :: published != merge_epoch && every_lane(is_past_cut) -> pass_barrier(); more = true
  :: else ->
    if
    :: d_step { gathers(p) ->
        for (i : 0 .. WORKERS - 1) {
          if
          :: is_next(lane(p, i)) ->
            parcel(lane(p, i), released[lane(p, i)]).epoch = 0
            parcel(lane(p, i), released[lane(p, i)]).chunk = 0
            parcel(lane(p, i), released[lane(p, i)]).parts = 0
            released[lane(p, i)]++
          :: else
          fi
        }
        merged[p]++
        more = true
      }
    :: !gathers(p)
    fi
  fi
}

/* The count has just been raised from 0. */
inline take_turn() {
  do
  :: if
    :: d_step { merge_copying -> merge_copying = false; more = false }; finish()
    :: more = false  /* There is nothing to copy, or this slice was not the last. */
    fi
    step(0)
#if PRODUCERS == 2
    step(1)
#endif
    if
    :: more
    :: else ->
      d_step {
#ifdef TURN_DOES_NOT_LOOK_AGAIN
        seen = requests
#endif
        requests = requests - seen
        seen = requests
        merging = seen != 0
      }
      if
      :: seen == 0 -> break
      :: else
      fi
    fi
  od
}

inline get_turn() { assert(!merging); merging = true; requests = 1; seen = 1 }

inline deliver() {
  if
  :: d_step { requests == 0 -> get_turn() }; take_turn()
  :: d_step { requests != 0 -> requests++ }
  fi
}

/* ---- Workers ---- */

#ifdef WORKER_IGNORES_EPOCH
#define has_request(l) (sent[l] > answered[l])
#else
#define has_request(l) (sent[l] > answered[l] && parcel(l, answered[l]).epoch == epoch)
#endif
#define has_requests (has_request(lane(0, w)) || has_request(lane(PRODUCERS - 1, w)))
#define has_snapshot_work (copying || published != epoch)
#define copies_for_merge (w == 0 && merge_copying)

inline serve(p) {
  if
  :: d_step { has_request(lane(p, w)) -> answered[lane(p, w)]++; served = true }; deliver()
  :: !has_request(lane(p, w))
  fi
}

inline serve_lanes() {
  serve(0)
#if PRODUCERS == 2
  serve(1)
#endif
}

inline serve_and_copy() {
#ifdef WORKER_LEAVES_OLD_PARCELS
  if
  :: copying -> serve_lanes()
  :: else
  fi
#else
  serve_lanes()
#endif
  if
  :: copying -> copying = false; finish()
  :: atomic { !copying && !served ->
      d_step {
        epoch++
        for (i : 0 .. PRODUCERS - 1) { assert(answered[lane(i, w)] == sent_before_cut[lane(i, w)]) }
        skip
      }
      begin_copy(copying)
    }
#ifndef NO_DELIVER_AT_BARRIER
    deliver()
#endif
    if
    :: copying
    :: else -> finish()
    fi
  :: else
  fi
}

proctype worker(byte w) {
  byte epoch, seen;
  bool copying, served, more;
end:
  do
  :: d_step {
      !asleep[w]
      served = false
      asleep[w] = !(has_requests || has_snapshot_work || copies_for_merge)
    }
    if
    :: asleep[w]
    :: !asleep[w] && has_snapshot_work -> serve_and_copy()
    :: else ->
      serve_lanes()
      if
      :: d_step { !served && copies_for_merge && requests == 0 -> get_turn() }; take_turn()
      :: served || !copies_for_merge || requests != 0
      fi
    fi
  od
}

init {
  byte n;
  atomic {
    for (n : 0 .. PRODUCERS - 1) { run producer(n) }
    for (n : 0 .. WORKERS - 1) { run worker(n) }
    run coordinator()
  }
  timeout  /* No thread can move. */
  assert(threads_done == PRODUCERS + 1)
  assert(merged[0] == PUSHES && merged[PRODUCERS - 1] == PUSHES)
}
