byte total;
proctype add(byte amount) { atomic { total < 2 -> total = total + amount } }
init { run add(2) }
