/* A producer and a worker that both park: Producer::wait_for_room(), Channel::release(), which
 * rings only at each half of the lane, and Worker::run(). Runtime::stop() comes at any moment, or
 * after the last push. Nobody sleeps for ever, and all that was sent is released.
 *
 * check: -DCAPACITY=4 -DCHUNKS=9
 * check: -DCAPACITY=8 -DCHUNKS=13
 * fault: TARGET_NOT_ROUNDED CLOSE_WITHOUT_RING
 */

#include "bell.inc"

#define HALF (CAPACITY / 2)
#ifdef TARGET_NOT_ROUNDED
#define TARGET (sent + 2 - CAPACITY)
#else
#define TARGET ((sent + 2 - CAPACITY + HALF - 1) / HALF * HALF)
#endif

Bell room, work;
byte sent, released;
bool closed, inside = true, stopping;

/* The sink may hold a parcel until the producer has gone on. So a producer that has the room it
 * waits for, or has been closed, must not need a further release to wake. */
#define owed_a_wake (room.sleepers != 0 && (released >= TARGET || closed && !ringing))
bool ringing;

active proctype producer() {
  byte ticket, needed;
  bool was_armed;
  do
  :: closed || sent == CHUNKS -> break
  :: else ->
    select (needed : 1 .. 2)  /* Two with a lateness. */
    if
    :: sent + needed - released <= CAPACITY ->
      sent++
      ring(work, was_armed)
    :: else ->
      assert(TARGET > 0 && TARGET <= sent)
      wait_until(room, ticket, (closed || released >= TARGET))
      assert(closed || sent + 2 - released <= CAPACITY)
    fi
  od
  inside = false
}

active proctype worker() {
  byte ticket;
  bool was_armed, seen_stopping;
  do
  :: wait_until(work, ticket, (released < sent || stopping))
    seen_stopping = stopping
    if
    :: released < sent ->
      !owed_a_wake
      released++
      if
      :: released % HALF == 0 -> ring(room, was_armed)
      :: else
      fi
    :: released == sent && seen_stopping -> break
    :: else
    fi
  od
  assert(released == sent)
}

active proctype stopper() {
  bool was_armed;
  if
  :: true
  :: true -> !inside
  fi
  d_step { closed = true; ringing = true }
#ifndef CLOSE_WITHOUT_RING
  ring(room, was_armed)
#endif
  ringing = false
  !inside
  stopping = true
  ring(work, was_armed)
}
