chan link = [0] of { bit };
bit seen;
active proctype sender() { link ! 1 }
active proctype receiver() { link ? seen; assert(seen == 1) }
