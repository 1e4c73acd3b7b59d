/* A clerk starts a helper for each ticket, and hands the ticket over in a rendezvous. It shows `run` in a loop,
   `eval`, a receive that leaves its message, and an atomic loop that chooses. */

chan tickets = [2] of { byte };
chan desk = [0] of { byte, byte };
byte served;

proctype Helper(byte own) {
  byte fee;
  desk?eval(own), fee;
  assert(fee == 10 * own);
  served++
}

init {
  byte next, same;
  atomic { do :: nfull(tickets) -> next++; tickets!next :: nempty(tickets) -> break od };
  do
  :: tickets?<next> -> run Helper(next); tickets?same; assert(same == next)
  :: empty(tickets) -> break
  od;
  do :: next > 0 -> desk!next, 10 * next; next-- :: else -> break od
}
