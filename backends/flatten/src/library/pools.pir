# The first constructor of `T` is that of a process that has ended.
function alive(pool: list(T)): list(T) = match (pool) {
  | (nil) => pool
  | (cons(first: T, rest: list(T))) => if is[0](first) then alive(rest) else cons(first, alive(rest))
}
