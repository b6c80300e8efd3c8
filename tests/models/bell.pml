/* Several threads ring one Bell while several wait on it, as on Hub::progress. Each waiter sees
 * every change. With DESCRIPTOR, one waits in an event loop instead: see Outlet::poll().
 *
 * check: -DRINGERS=2 -DCHANGES=2 -DWAITERS=2
 * check: -DRINGERS=2 -DCHANGES=2 -DWAITERS=1 -DDESCRIPTOR
 * fault: NO_TEST_AFTER_ARM RING_LEAVES_WORD WAKE_BEFORE_DISARM
 */

#include "bell.inc"

Bell progress;
byte changes;
bool readable = true;  /* The eventfd. */

active [RINGERS] proctype ringer() {
  byte made;
  bool was_armed;
  for (made : 1 .. CHANGES) {
    changes++
    ring(progress, was_armed)
#ifdef DESCRIPTOR
    d_step { readable = readable || was_armed; was_armed = false }
#endif
  }
}

active [WAITERS] proctype waiter() {
  byte seen, ticket;
  do
  :: seen == RINGERS * CHANGES -> break
  :: else ->
    wait_until(progress, ticket, changes > seen)
    seen = changes
  od
}

#ifdef DESCRIPTOR
active proctype event_loop() {
  byte seen, ticket;
  do
  :: seen == RINGERS * CHANGES -> break
  :: seen < changes && readable -> seen = changes
  :: seen < RINGERS * CHANGES && readable ->
    readable = false
    arm(progress, ticket)
    seen = changes
  od
}
#endif
