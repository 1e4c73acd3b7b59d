bool a, b;
active proctype left() {
    atomic { !a -> a = true };
    atomic { !b -> b = true };
    atomic { a = false; b = false }
}
active proctype right() {
    atomic { !b -> b = true };
    atomic { !a -> a = true };
    atomic { a = false; b = false }
}
