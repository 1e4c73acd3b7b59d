/* A handler outranks the main program while an interrupt is pending, and sums in an atomic loop.
   It shows `priority` and `provided`. */

bool pending;
byte raised, total;

active proctype Main() provided (raised < 2) {
end:
  do :: assert(!pending); pending = true; raised++ od
}

active proctype Handler() priority 2 {
  byte k;
end:
  do
  :: atomic {
       pending;
       do :: k < 3 -> k++; total = total + k :: else -> break od;
       k = 0;
       pending = false
     };
     assert(total == 6 * (raised + 1))
  od
}
