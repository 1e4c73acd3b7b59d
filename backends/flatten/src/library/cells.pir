# An array as a list that never ends in a blank cell. The cells past its end are blank.
function cell(cells: list(T), at: Nat, blank: T): T = if (at < size(cells): Nat) then index(cells, at) else blank

function before(first: T, rest: list(T), blank: T): list(T) =
  if ((rest == []: list(T)) && (first == blank)) then rest else cons(first, rest)

function with_cell(cells: list(T), at: Nat, value: T, blank: T): list(T) = match (cells) {
  | (nil) => if (at == 0) then before(value, cells, blank)
      else before(blank, with_cell(cells, (at - 1): Nat, value, blank), blank)
  | (cons(first: T, rest: list(T))) => if (at == 0) then before(value, rest, blank)
      else before(first, with_cell(rest, (at - 1): Nat, value, blank), blank)
}
