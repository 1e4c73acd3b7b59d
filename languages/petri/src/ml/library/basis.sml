(* The part of Standard ML's basis library that has no side effects, but for text. *)

(* Primitives, each an operation of the IR. *)
val op + : 'a * 'a -> 'a = CPN'primitive "add"
val op - : 'a * 'a -> 'a = CPN'primitive "sub"
val op * : 'a * 'a -> 'a = CPN'primitive "mul"
val op / : real * real -> real = CPN'primitive "divide"
val op div : int * int -> int = CPN'primitive "div"
val op mod : int * int -> int = CPN'primitive "mod"
val Int.quot : int * int -> int = CPN'primitive "quot"
val Int.rem : int * int -> int = CPN'primitive "rem"
val ~ : 'a -> 'a = CPN'primitive "neg"
val abs : 'a -> 'a = CPN'primitive "abs"
val Int.min : int * int -> int = CPN'primitive "min"
val Int.max : int * int -> int = CPN'primitive "max"
val Real.min : real * real -> real = CPN'primitive "min"
val Real.max : real * real -> real = CPN'primitive "max"
val IntInf.pow : int * int -> int = CPN'primitive "pow"
val Math.pow : real * real -> real = CPN'primitive "pow"
val Math.sqrt : real -> real = CPN'primitive "sqrt"
val Math.exp : real -> real = CPN'primitive "float_exp"
val Math.ln : real -> real = CPN'primitive "float_log"
val Math.sin : real -> real = CPN'primitive "float_sin"
val Math.cos : real -> real = CPN'primitive "float_cos"
val Math.atan : real -> real = CPN'primitive "float_atan"
val floor : real -> int = CPN'primitive "floor"
val real : int -> real = CPN'primitive "convert"
val op = : 'a * 'a -> bool = CPN'primitive "eq"
val op <> : 'a * 'a -> bool = CPN'primitive "ne"
val op < : 'a * 'a -> bool = CPN'primitive "lt"
val op <= : 'a * 'a -> bool = CPN'primitive "le"
val op > : 'a * 'a -> bool = CPN'primitive "gt"
val op >= : 'a * 'a -> bool = CPN'primitive "ge"
val not : bool -> bool = CPN'primitive "not"
val op :: : 'a * 'a list -> 'a list = CPN'primitive "cons"
val op ^^ : 'a list * 'a list -> 'a list = CPN'primitive "concat"
val nil : 'a list = CPN'primitive "nothing"
val hd : 'a list -> 'a = CPN'primitive "head"
val tl : 'a list -> 'a list = CPN'primitive "tail"
val List.last : 'a list -> 'a = CPN'primitive "last"
val rev : 'a list -> 'a list = CPN'primitive "reverse"
val length : 'a list -> int = CPN'primitive "size"
val List.nth : 'a list * int -> 'a = CPN'primitive "index"
val CPN'member : 'a * 'a list -> bool = CPN'primitive "member"
val CPN'slice : 'a * int * int -> 'a = CPN'primitive "slice"
val size : 'a -> int = CPN'primitive "size"
val op ^ : string * string -> string = CPN'primitive "concat"
val String.sub : string * int -> char = CPN'primitive "index"
val str : char -> string = CPN'primitive "convert"
val ord : char -> int = CPN'primitive "convert"
val CPN'character : int -> char = CPN'primitive "convert"
val CPN'digits : int -> string = CPN'primitive "convert"

type IntInf.int = int
datatype 'a option = NONE | SOME of 'a
datatype order = LESS | EQUAL | GREATER
exception Bind and Chr and Div and Domain and Empty and Fail and Match and Option and Overflow and Size and Subscript
exception ListPair.UnequalLengths
exception List.Empty = Empty and Option.Option = Option and General.Subscript = Subscript and General.Div = Div

fun op o (f, g) x = f (g x)
fun a before _ = a
fun ignore _ = ()
fun isSome NONE = false | isSome _ = true
fun valOf (SOME x) = x | valOf NONE = raise Option
fun getOpt (SOME x, _) = x | getOpt (NONE, default) = default
fun Option.map f (SOME x) = SOME (f x) | Option.map _ NONE = NONE
fun Option.mapPartial f (SOME x) = f x | Option.mapPartial _ NONE = NONE
fun Option.filter p x = if p x then SOME x else NONE
fun Option.join nested = getOpt (nested, NONE)

(* Numbers *)
fun Int.compare (a, b) = if a < b then LESS else if a = b then EQUAL else GREATER
fun Int.sign n = Int.max (~1, Int.min (1, n))
fun IntInf.fromInt (n : int) = n
fun ceil x = ~ (floor (~ x))
fun trunc x = if x < 0.0 then ceil x else floor x
fun round x = let val up = floor (x + 0.5) in if real up - x = 0.5 then up - up mod 2 else up end
fun Int.sameSign (a, b) = Int.sign a = Int.sign b
fun Real.sign x = if x < 0.0 then ~1 else if x > 0.0 then 1 else 0
fun Real.realFloor x = real (floor x)
fun Real.realCeil x = real (ceil x)
fun Real.realRound x = real (round x)
fun Real.realTrunc x = real (trunc x)
val Math.pi = 3.141592653589793
val Math.e = 2.718281828459045
(* The quotient of two logarithms may miss a whole result by a rounding error, which `floor` would show. *)
fun Math.log10 x =
  let val near = Math.ln x / Math.ln 10.0 in
    if Math.pow (10.0, Real.realRound near) = x then Real.realRound near else near
  end
fun Math.tan x = Math.sin x / Math.cos x
fun Math.atan2 (y, x) =
  if x > 0.0 then Math.atan (y / x)
  else if x = 0.0 then real (Real.sign y) * Math.pi / 2.0
  else if y < 0.0 then Math.atan (y / x) - Math.pi
  else Math.atan (y / x) + Math.pi
fun Math.asin x = Math.atan2 (x, Math.sqrt (1.0 - x * x))
fun Math.acos x = Math.atan2 (Math.sqrt (1.0 - x * x), x)
fun Math.sinh x = (Math.exp x - Math.exp (~ x)) / 2.0
fun Math.cosh x = (Math.exp x + Math.exp (~ x)) / 2.0
fun Math.tanh x = Math.sinh x / Math.cosh x

(* Lists. Joining two copies them, so a long one is built from halves. *)
fun null [] = true | null _ = false
fun map _ [] = [] | map f (x :: rest) = f x :: map f rest
fun foldl _ sum [] = sum | foldl f sum (x :: rest) = foldl f (f (x, sum)) rest
fun foldr _ sum [] = sum | foldr f sum (x :: rest) = f (x, foldr f sum rest)
fun filter _ [] = [] | filter p (x :: rest) = if p x then x :: filter p rest else filter p rest
fun List.exists _ [] = false | List.exists p (x :: rest) = p x orelse List.exists p rest
fun List.all _ [] = true | List.all p (x :: rest) = p x andalso List.all p rest
fun List.find _ [] = NONE | List.find p (x :: rest) = if p x then SOME x else List.find p rest
fun List.partition p xs = (filter p xs, filter (not o p) xs)
fun List.concat [] = [] | List.concat (xs :: rest) = xs ^^ List.concat rest
fun CPN'each [] _ = [] | CPN'each (x :: rest) f = f x ^^ CPN'each rest f
fun List.mapPartial f xs = CPN'each xs (fn x => case f x of SOME y => [y] | NONE => [])
fun List.take (xs, n) = if n < 0 orelse n > length xs then raise Subscript else CPN'slice (xs, 0, n)
fun List.drop (xs, n) = if n < 0 orelse n > length xs then raise Subscript else CPN'slice (xs, n, length xs)
fun List.revAppend (xs, ys) = rev xs ^^ ys
fun CPN'span f (low, high) =
  if low > high then [] else if low = high then [f low]
  else let val middle = (low + high) div 2 in CPN'span f (low, middle) ^^ CPN'span f (middle + 1, high) end
fun List.tabulate (n, f) = if n < 0 then raise Size else CPN'span f (0, n - 1)
fun ListPair.zip (x :: xs, y :: ys) = (x, y) :: ListPair.zip (xs, ys) | ListPair.zip _ = []
fun ListPair.unzip pairs = (map (fn (x, _) => x) pairs, map (fn (_, y) => y) pairs)
fun ListPair.map f lists = map f (ListPair.zip lists)
fun ListPair.zipEq (xs, ys) = if length xs = length ys then ListPair.zip (xs, ys) else raise ListPair.UnequalLengths
fun ListPair.all p lists = List.all p (ListPair.zip lists)
fun ListPair.allEq p (xs, ys) = length xs = length ys andalso ListPair.all p (xs, ys)
fun ListPair.exists p lists = List.exists p (ListPair.zip lists)
fun ListPair.foldl f sum lists = foldl (fn ((x, y), so_far) => f (x, y, so_far)) sum (ListPair.zip lists)
fun ListPair.foldr f sum lists = foldr (fn ((x, y), so_far) => f (x, y, so_far)) sum (ListPair.zip lists)
fun List.getItem [] = NONE | List.getItem (x :: rest) = SOME (x, rest)
fun List.collate compare (x :: xs, y :: ys) =
      (case compare (x, y) of EQUAL => List.collate compare (xs, ys) | decided => decided)
  | List.collate _ (xs, ys) = Int.compare (length xs, length ys)

(* Other names for the same *)
val List.map = map  val List.filter = filter  val List.foldl = foldl
val List.foldr = foldr  val List.null = null  val List.hd = hd
val List.tl = tl  val List.rev = rev  val List.length = length
val List.@ = op ^^  val Bool.not = not
val Option.isSome = isSome  val Option.valOf = valOf  val Option.getOpt = getOpt
val Int.+ = op +  val Int.- = op -  val Int.* = op *  val Int.~ = ~
val Int.div = op div  val Int.mod = op mod  val Int.abs = abs
val Int.< = op <  val Int.<= = op <=  val Int.> = op >  val Int.>= = op >=
val Int.toLarge = IntInf.fromInt  val Int.fromLarge = IntInf.fromInt  val IntInf.toInt = IntInf.fromInt
val IntInf.+ = op +  val IntInf.- = op -  val IntInf.* = op *  val IntInf.~ = ~
val IntInf.div = op div  val IntInf.mod = op mod  val IntInf.abs = abs
val IntInf.< = op <  val IntInf.<= = op <=  val IntInf.> = op >  val IntInf.>= = op >=
val IntInf.min = Int.min  val IntInf.max = Int.max  val IntInf.compare = Int.compare
val Real.+ = op +  val Real.- = op -  val Real.* = op *  val Real./ = op /  val Real.~ = ~
val Real.< = op <  val Real.<= = op <=  val Real.> = op >  val Real.>= = op >=
val Real.== = op =  val Real.!= = op <>  val Real.compare = Int.compare  val Real.abs = abs
val Real.fromInt = real  val Real.fromLargeInt = real
val Real.floor = floor  val Real.ceil = ceil  val Real.round = round  val Real.trunc = trunc
