/* support/bell.hpp, and the kernel's futex. A waiter never wakes by chance or by a timeout, as
 * either would hide a lost wake-up, which shows as a deadlock. */

#define ARMED 1
#define RUNG 2

typedef Bell {
  byte word = 252;  /* It wraps. */
  byte sleepers     /* In the kernel: a bit for each process. */
}

inline ring(bell, was_armed) {
#ifdef RING_LEAVES_WORD
  was_armed = bell.word & ARMED
#else
  d_step { was_armed = bell.word & ARMED; bell.word = (bell.word + RUNG) % 256 }
#endif
  if
  :: was_armed ->
#ifdef WAKE_BEFORE_DISARM
    bell.sleepers = 0
    bell.word = bell.word & ~ARMED
#else
    bell.word = bell.word & ~ARMED
    bell.sleepers = 0
#endif
  :: else
  fi
}

inline arm(bell, ticket) { d_step { bell.word = bell.word | ARMED; ticket = bell.word } }

inline sleep(bell, ticket) {
  d_step {
    if
    :: bell.word == ticket -> bell.sleepers = bell.sleepers | 1 << _pid
    :: else
    fi
    ticket = 0
  }
  !(bell.sleepers & 1 << _pid)
}

/* Its spinning changes nothing, and is left out. */
inline wait_until(bell, ticket, ready) {
  do
  :: ready -> break
  :: else ->
    arm(bell, ticket)
#ifndef NO_TEST_AFTER_ARM
    if
    :: ready -> ticket = 0; break
    :: else
    fi
#endif
    sleep(bell, ticket)
  od
}
