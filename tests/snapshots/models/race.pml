byte count, done;
active [2] proctype add() {
    byte copy;
    copy = count;
    count = copy + 1;
    done++
}
active proctype judge() {
    done == 2;
    assert(count == 2)
}
