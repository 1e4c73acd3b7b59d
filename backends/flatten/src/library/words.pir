# The lists of at most so many of the letters.
function words(letters: list(T), most: int): list(list(T)) =
  if (most <= 0) then [[]: list(T)]: list(list(T))
  else cons([]: list(T), longer(letters, words(letters, (most - 1))))

function longer(letters: list(T), rests: list(list(T))): list(list(T)) = match (letters) {
  | (nil) => []: list(list(T))
  | (cons(letter: T, others: list(T))) => concat(prefixed(letter, rests), longer(others, rests))
}
function prefixed(letter: T, rests: list(list(T))): list(list(T)) = match (rests) {
  | (nil) => rests
  | (cons(rest: list(T), others: list(list(T)))) => cons(cons(letter, rest), prefixed(letter, others))
}
