byte n;
active proctype turn() {
    n = 1;
    do
    :: n = 3 - n
    od
}
ltl returns { [] <> (n == 0) }
