/* runtime/lane.hpp. Every request is answered and collected once, whole and in order, and no
 * slot is written while another thread may read it. A message is two words, so it can be torn.
 *
 * check: -DCAPACITY=2 -DMESSAGES=7
 * check: -DCAPACITY=4 -DMESSAGES=10
 * fault: STAMP_BEFORE_REQUEST ROOM_FOR_ONE_MORE RELEASE_BEFORE_READING
 */

byte request_stamp[CAPACITY], request_head[CAPACITY], request_tail[CAPACITY];
byte reply_stamp[CAPACITY], reply_head[CAPACITY], reply_tail[CAPACITY];
byte sent, released;

#define slot(number) ((number) % CAPACITY)
#define is_answered(count) (reply_stamp[slot(count + CAPACITY - 1)] >= count)
#ifdef ROOM_FOR_ONE_MORE
#define fits(known) (sent - known <= CAPACITY)
#else
#define fits(known) (sent + 1 - known <= CAPACITY)
#endif

active proctype producer() {
  byte known_released;
  do
  :: sent == MESSAGES -> break
  :: else ->
    if
    :: fits(known_released)
    :: else -> atomic { fits(released) -> known_released = released }
    fi
#ifdef STAMP_BEFORE_REQUEST
    request_stamp[slot(sent)] = sent + 1
#endif
    request_head[slot(sent)] = sent + 1
    request_tail[slot(sent)] = sent + 1
    request_stamp[slot(sent)] = sent + 1
    sent++
  od
}

active proctype worker() {
  byte answered;
  do
  :: answered == MESSAGES -> break
  :: request_stamp[slot(answered)] == answered + 1 ->
    reply_head[slot(answered)] = request_head[slot(answered)]
    reply_tail[slot(answered)] = request_tail[slot(answered)]
    reply_stamp[slot(answered)] = answered + 1
    answered++
  od
}

active proctype collector() {
  byte number;
  do
  :: number == MESSAGES -> break
  :: is_answered(number + 1) ->
#ifdef RELEASE_BEFORE_READING
    released = number + 1
#endif
    assert(reply_head[slot(number)] == number + 1)
    assert(reply_tail[slot(number)] == number + 1)
    released = number + 1
    number++
  od
}

/* Runtime::flush() waits for a count whose slot may be used again meanwhile. */
active proctype flusher() {
  byte count;
  atomic { sent > 0 -> count = sent }
  is_answered(count)
  released >= count
}
