(* What the simulator of CPN Tools adds to Standard ML. *)

type 'a ms = 'a list
exception Subtract and no_singleton and CPN'Error

(* Lists *)
fun mem xs x = CPN'member (x, xs)
fun ins xs x = xs ^^ [x]
fun ins_new xs x = if mem xs x then xs else ins xs x
fun rm _ [] = [] | rm x (y :: rest) = if x = y then rest else y :: rm x rest
fun rmall x xs = filter (fn y => y <> x) xs
(* The last of equal elements stays. *)
fun remdupl xs = foldr (fn (x, kept) => if mem kept x then kept else x :: kept) [] xs
fun contains xs ys = List.all (mem xs) ys
fun contains_all _ [] = true | contains_all xs (y :: rest) = mem xs y andalso contains_all (rm y xs) rest
fun union xs ys = xs ^^ ys
fun intersect [] _ = []
  | intersect (x :: rest) ys = if mem ys x then x :: intersect rest (rm x ys) else intersect rest ys
fun listsub xs [] = xs
  | listsub xs (y :: rest) = if mem xs y then listsub (rm y xs) rest else raise Subtract
fun CPN'position (_, []) = ~1
  | CPN'position (x, y :: rest) = if x = y then 0 else case CPN'position (x, rest) of ~1 => ~1 | at => at + 1
fun pos x xs = case CPN'position (x, xs) of ~1 => raise Match | at => at
fun fmap f xs = CPN'each xs f
val flatten = List.concat  val predlist = List.exists  val isSubstring = String.isSubstring
fun a_cmp less (a, b) = if less (a, b) then LESS else if less (b, a) then GREATER else EQUAL
fun makelist spell xs = "[" ^ String.concatWith "," (map spell xs) ^ "]"

(* Where the order is not strict, as with `<=` on keys, the result depends on the algorithm. This is the simulator's:
   O'Keefe's smooth merge sort (Paulson, "ML for the Working Programmer", 1991). Ascending runs are pushed on a stack,
   and the nth is merged with the one below as often as 2 divides n. *)
local
  fun merged _ _ ([], earlier) = earlier
    | merged _ _ (later, []) = later
    | merged less unique (later as x :: xs, earlier as y :: ys) =
        if less (x, y) then x :: merged less unique (xs, earlier)
        else if unique andalso not (less (y, x)) then x :: merged less unique (xs, ys)
        else y :: merged less unique (later, ys)
  fun ascending less (x :: (rest as y :: _)) = if less (x, y) then 1 + ascending less rest else 1
    | ascending _ xs = length xs
  fun sorted less unique xs =
    let
      fun collapsed (n, stack as top :: below :: rest) =
            if n mod 2 = 0 then collapsed (n div 2, merged less unique (top, below) :: rest) else stack
        | collapsed (_, stack) = stack
      fun from (_, stack, []) = flatten (collapsed (0, stack))
        | from (n, stack, rest) =
            let val run = ascending less rest
            in from (n + 1, collapsed (n, List.take (rest, run) :: stack), List.drop (rest, run)) end
    in from (1, [], xs) end
in
  fun sort less xs = sorted less false xs
  fun unique_sort less xs = sorted less true xs
end
fun sort_int_list (xs : int list) = sort op < xs

(* Multisets *)
val op ++ : 'a list * 'a list -> 'a list = CPN'primitive "sum"
val empty : 'a list = CPN'primitive "empty"
val list_to_ms : 'a list -> 'a ms = CPN'primitive "tokens"
fun ms_to_list (xs : 'a ms) = xs
fun n ` colour = CPN'span (fn _ => colour) (1, n)
fun xs -- ys = listsub xs ys
fun n ** xs = CPN'each xs (fn x => n ` x)
fun conditions // xs = if mem conditions false then [] else xs
fun conditions % colour = conditions // [colour]
fun xs <<= ys = contains_all ys xs
fun xs >>= ys = ys <<= xs
fun xs == ys = length xs = length ys andalso xs <<= ys
fun xs <><> ys = not (xs == ys)
fun xs << ys = length xs < length ys andalso xs <<= ys
fun xs >> ys = ys << xs
fun cf (x, xs) = length (filter (fn y => y = x) xs)
fun ms_to_col [x] = x | ms_to_col _ = raise no_singleton
fun mkstr_ms (spell, less) xs =
  let
    fun terms [] = []
      | terms (x :: rest) =
          let val later = filter (fn y => less (x, y)) rest
          in (Int.toString (1 + length rest - length later) ^ "`" ^ spell x) :: terms later end
  in if null xs then "empty" else String.concatWith "++\n" (terms (sort less xs)) end
val op != = op <><>  val op <<== = op <<=  val op >>== = op >>=  val op +++ = op ++  val op --- = op --
val ext_col = map  val ext_ms = fmap  val sort_ms = sort  val legal_ms = List.all

(* For the functions of colour sets *)
fun CPN'words (_, 0) = [[]]
  | CPN'words (letters, n) = CPN'each letters (fn x => map (fn rest => x :: rest) (CPN'words (letters, n - 1)))
val CPN'compare = a_cmp  val CPN'spell = mkstr_ms
fun CPN'checked (is_legal, value) = if is_legal then value else raise CPN'Error
fun CPN'ord colours x = let val at = CPN'position (x, colours) in CPN'checked (at >= 0, at) end
fun CPN'col colours at = if 0 <= at andalso at < length colours then List.nth (colours, at) else raise CPN'Error

(* What leaves no well-defined state space *)
val op @ = CPN'refused "time stamps and delays"
val op @+ = CPN'refused "time stamps and delays"
val op @++ = CPN'refused "time stamps and delays"
val time = CPN'refused "time stamps and delays"
val intTime = CPN'refused "time stamps and delays"
val op += = CPN'refused "references"
val op -= = CPN'refused "references"
val op ::= = CPN'refused "references"
val ref = CPN'refused "references"
val ! = CPN'refused "references"
val op := = CPN'refused "references"
val inc = CPN'refused "references"
val dec = CPN'refused "references"
val random = CPN'refused "random draws"
val bernoulli = CPN'refused "random draws"
val beta = CPN'refused "random draws"
val binomial = CPN'refused "random draws"
val chisq = CPN'refused "random draws"
val discrete = CPN'refused "random draws"
val erlang = CPN'refused "random draws"
val exponential = CPN'refused "random draws"
val gamma = CPN'refused "random draws"
val normal = CPN'refused "random draws"
val poisson = CPN'refused "random draws"
val rayleigh = CPN'refused "random draws"
val student = CPN'refused "random draws"
val uniform = CPN'refused "random draws"
val weibull = CPN'refused "random draws"
val print = CPN'refused "files and connections"
val use = CPN'refused "files and connections"
val openConnection = CPN'refused "files and connections"
val acceptConnection = CPN'refused "files and connections"
val closeConnection = CPN'refused "files and connections"
val send = CPN'refused "files and connections"
val receive = CPN'refused "files and connections"
val inst = CPN'refused "queries of the simulator"
val step = CPN'refused "queries of the simulator"
val op while = CPN'refused "loops"
